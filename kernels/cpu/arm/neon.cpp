#include <arm_neon.h>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Fp64 {
    using Sum = float64x2_t;
    using Lane = double;
    static constexpr int chains = 24;
    static constexpr int depth = 1;
    static Sum operand(int value) { return vdupq_n_f64(value); }
    static Sum step(Sum sum, Sum x, Sum y) { return vfmaq_f64(sum, x, y); }
};

struct Fp32 {
    using Sum = float32x4_t;
    using Lane = float;
    static constexpr int chains = 24;
    static constexpr int depth = 1;
    static Sum operand(int value) { return vdupq_n_f32(static_cast<float>(value)); }
    static Sum step(Sum sum, Sum x, Sum y) { return vfmaq_f32(sum, x, y); }
};

struct Io {
    using Vector = float64x2_t;
    // The only non-temporal store takes a pair of registers, so the vector is stored as two halves.
    // NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes through it.
    static void stream(double* to, Vector vector) {
        asm("stnp %d2, %d3, [%1]"
            : "=m"(*reinterpret_cast<Vector*>(to))
            : "r"(to), "w"(vector[0]), "w"(vector[1]));
    }
    static void fence() { asm volatile("dmb ishst" ::: "memory"); }
};

}  // namespace

constinit const std::array<PeakKernel, 2> neon_peaks{PeakLoop<Fp64>::kernel("neon", Arithmetic::fp64),
                                                     PeakLoop<Fp32>::kernel("neon", Arithmetic::fp32)};
constinit const std::array<StreamKernel, 4> neon_streams = stream_family<Io>("neon");

}  // namespace assay::kernels
