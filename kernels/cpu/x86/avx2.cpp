#include <immintrin.h>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Fp64 {
    using Sum = __m256d;
    using Lane = double;
    static constexpr int chains = 12;
    static constexpr int depth = 1;
    static Sum operand(int value) { return _mm256_set1_pd(value); }
    static Sum step(Sum sum, Sum x, Sum y) { return _mm256_fmadd_pd(x, y, sum); }
};

struct Fp32 {
    using Sum = __m256;
    using Lane = float;
    static constexpr int chains = 12;
    static constexpr int depth = 1;
    static Sum operand(int value) { return _mm256_set1_ps(static_cast<float>(value)); }
    static Sum step(Sum sum, Sum x, Sum y) { return _mm256_fmadd_ps(x, y, sum); }
};

struct Io {
    using Vector = __m256d;
    static void stream(double* to, Vector vector) { _mm256_stream_pd(to, vector); }
    static void fence() { _mm_sfence(); }
};

}  // namespace

constinit const std::array<PeakKernel, 2> avx2_peaks{PeakLoop<Fp64>::kernel("avx2", Arithmetic::fp64),
                                                     PeakLoop<Fp32>::kernel("avx2", Arithmetic::fp32)};
constinit const std::array<StreamKernel, 4> avx2_streams = stream_family<Io>("avx2");

}  // namespace assay::kernels
