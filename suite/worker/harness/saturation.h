#pragma once

#include <cstddef>
#include <functional>

#include "suite/layer.h"

namespace assay::suite {

// The counts of streams, queues or threads to try: `first`, twice that, and so on up to `most`.
struct LoadSearch {
    std::size_t first = 1;
    std::size_t most = 1;
    std::size_t trials = 0;  // How often `rate` may be called.
};

struct Saturation {
    std::size_t count = 1;
    bool still_rising = false;  // The last step, up to `most`, gained a tenth or more.
};

// Doubles a load until its rate stops rising, and returns the count with the highest rate. A load that cannot
// fill a part would blame good hardware.
//
// Trials are short, and one can meet a stall. So the search looks two doublings past the last gain, and spends
// the trials that are left on repeating the counts around it. With fewer trials than counts it takes longer
// steps, so that `most` stays in reach; with fewer than two it tries nothing and returns `most`.
//
// The calls depend on the rates alone: two ranks whose `rate` returns the same values stay in step.
Saturation saturate(const LoadSearch& search, const std::function<double(std::size_t)>& rate);

}  // namespace assay::suite
