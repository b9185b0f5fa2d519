#pragma once

#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {

// One random cycle through memory many times the size of the cache.
class Cycle {
public:
    explicit Cycle(const GpuContext& owner);

    // Seconds per dependent load by one thread of `reader`. The chase must end at the cell that the host
    // computes.
    std::vector<double> chase(GpuContext& reader, const Budget& budget);

private:
    Region region_;
    cuda::Word cells_;
    cuda::Word cell_ = 0;  // Where the last reader stopped. The cells before it may still be cached.
};

}  // namespace assay::suite
