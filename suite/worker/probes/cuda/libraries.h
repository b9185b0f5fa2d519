#pragma once

#include <cublasLt.h>

#include "suite/worker/probes/gpu_context/device.h"

// cuBLASLt and cuFFT. The GPU must be current when these are called.
namespace assay::suite {

class Blas {
public:
    explicit Blas(Device& device);
    std::vector<Routine> plan(const Gemm& gemm, int most) const;

private:
    Device& device_;
    std::shared_ptr<cublasLtContext> handle_;
    std::shared_ptr<void> workspace_;
};

Work plan_transforms(Device& device, const Transforms& transforms);

}  // namespace assay::suite
