#pragma once

#include "kernels/cuda/numbers.h"

#ifdef __CUDA_ARCH__
#define ASSAY_UNROLLED _Pragma("unroll")
#define ASSAY_ROLLED _Pragma("unroll 1")
#else
#define ASSAY_UNROLLED
#define ASSAY_ROLLED
#endif

// A kernel is its arguments, and what one of `threads` threads does with them. No thread waits for another or
// shares a result with it, so a loop over the threads gives on the host what the GPU gives.
namespace assay::kernels::cuda {

constexpr Word block_threads = 256;

// Threads add up what was right, not what was wrong: a kernel that never ran must not pass.
struct Tally {
    Word* sums;   // One for each thread.
    Word* fault;  // One more than the place of some wrong item.
};

}  // namespace assay::kernels::cuda
