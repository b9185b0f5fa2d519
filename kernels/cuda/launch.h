#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/kernels.h"

namespace assay::kernels::cuda {

cudaError_t launch(const Kernel& kernel, unsigned blocks, cudaStream_t stream);

// Holds the stream until the host sets `*open`, so that what is queued behind it starts without gaps.
cudaError_t launch_gate(const volatile int* open, cudaStream_t stream);

}  // namespace assay::kernels::cuda
