#pragma once

#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {

// One random cycle through memory many times the size of the cache.
class Cycle {
public:
    explicit Cycle(const GpuContext& owner);

    // Seconds for each dependent load by one thread of `reader`, which must end where the host says.
    std::vector<double> chase(GpuContext& reader, const Budget& budget);

private:
    Region region_;
    cuda::Word cells_;
    cuda::Word cell_ = 0;  // Where the last reader stopped. What lies behind may be in the cache.
};

}  // namespace assay::suite
