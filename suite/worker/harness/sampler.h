#pragma once

#include <functional>
#include <vector>

#include "report/stats/estimate.h"
#include "suite/layer.h"

namespace assay::suite {

struct Budget {
    double seconds = 0;
    double precision = 0;
    double window = 0;  // How long one sample should take.
    std::size_t least_samples = fewest_samples;
};

// The one timing routine. Calls `take` until the median of its values is as precise as the budget asks, or
// the time is up; but at least `least_samples` times, and for two thirds of the time, since samples taken close
// together agree better than the machine does with itself. What `take` throws passes through.
std::vector<double> sample(const Budget& budget, const std::function<double()>& take);

// The index of the candidate whose `rate` is highest. They take turns, so that drift favours none.
std::size_t fastest(std::size_t candidates, int rounds, const std::function<double(std::size_t)>& rate);

}  // namespace assay::suite
