#include <immintrin.h>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Int8 {
    using Sum = int __attribute__((vector_size(32)));
    using Lane = int;
    static constexpr int chains = 12;
    static constexpr int depth = 4;
    static __m256i operand(int value) { return _mm256_set1_epi8(static_cast<char>(value)); }
    static Sum step(Sum sum, __m256i x, __m256i y) {
        // In assembly, because GCC 12 copies the accumulator before and after the intrinsic, which halves the
        // rate.
        asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(y));
        return sum;
    }
};

}  // namespace

constinit const PeakKernel avx_vnni_peak = PeakLoop<Int8>::kernel("avx-vnni", Arithmetic::int8);

}  // namespace assay::kernels
