#include <immintrin.h>

#include <bit>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

// In assembly, because GCC 12 copies the accumulator before and after these two intrinsics, which halves the
// rate.
namespace assay::kernels {
namespace {

struct Int8 {
    using Sum = int __attribute__((vector_size(64)));
    using Lane = int;
    static constexpr int chains = 24;
    static constexpr int depth = 4;
    static __m512i operand(int value) { return _mm512_set1_epi8(static_cast<char>(value)); }
    static Sum step(Sum sum, __m512i x, __m512i y) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
        return sum;
    }
};

struct Bf16 {
    using Sum = __m512;
    using Lane = float;
    static constexpr int chains = 24;
    static constexpr int depth = 2;
    static __m512i operand(int value) {
        return _mm512_set1_epi16(static_cast<short>(std::bit_cast<unsigned>(static_cast<float>(value)) >> 16U));
    }
    static Sum step(Sum sum, __m512i x, __m512i y) {
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
        return sum;
    }
};

}  // namespace

constinit const PeakKernel avx512_vnni_peak = PeakLoop<Int8>::kernel("avx512-vnni", Arithmetic::int8);
constinit const PeakKernel avx512_bf16_peak = PeakLoop<Bf16>::kernel("avx512-bf16", Arithmetic::bf16);

}  // namespace assay::kernels
