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

// The sampling loop that the probes share. Calls `take` repeatedly and returns its values. Stops when the time
// is up, or earlier once the median is as precise as the budget requires.
//
// It always takes `least_samples` samples. It stops early only after two thirds of the time, because samples
// taken close together understate how much the machine varies. Exceptions from `take` propagate to the caller.
std::vector<double> sample(const Budget& budget, const std::function<double()>& take);

// The index of the candidate with the highest `rate`. Candidates run in turn, so that drift favours none of
// them.
std::size_t fastest(std::size_t candidates, int rounds, const std::function<double(std::size_t)>& rate);

}  // namespace assay::suite
