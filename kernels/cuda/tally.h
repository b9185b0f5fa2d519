#pragma once

#include "kernels/cuda/numbers.h"

#ifdef __CUDA_ARCH__
#define ASSAY_UNROLLED _Pragma("unroll")
#define ASSAY_ROLLED _Pragma("unroll 1")
#else
#define ASSAY_UNROLLED
#define ASSAY_ROLLED
#endif

// Each kernel is a struct: its members are the arguments, and its call operator is the work of one of `threads`
// threads. Threads never synchronize or share results, so a loop over them on the host gives the same result as
// the GPU.
namespace assay::kernels::cuda {

constexpr Word block_threads = 256;

// Threads count correct items rather than errors, so that a kernel that never ran cannot pass.
struct Tally {
    Word* sums;   // One for each thread.
    Word* fault;  // The index of one wrong item plus one, or 0 if there was none.
};

}  // namespace assay::kernels::cuda
