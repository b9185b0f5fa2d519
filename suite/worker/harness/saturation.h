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
    bool still_rising = false;  // The last step, up to `most`, gained 10% or more.
};

// Doubles a load until its rate stops rising, and returns the count with the highest rate. A load that is too
// small to saturate a device would make healthy hardware look slow.
//
// Trials are short, so one stall can distort a trial. The search therefore continues for two doublings past the
// last gain, and spends the remaining trials on repeating the counts around it. With fewer trials than counts
// it takes larger steps, so that it can still reach `most`. With fewer than two trials it returns `most`
// without measuring.
//
// The sequence of calls depends only on the rates, so two ranks whose `rate` returns the same values stay in
// step.
Saturation saturate(const LoadSearch& search, const std::function<double(std::size_t)>& rate);

}  // namespace assay::suite
