#include <arm_neon.h>

#include <bit>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Int8 {
    using Sum = int32x4_t;
    using Lane = int;
    static constexpr int chains = 24;
    static constexpr int depth = 4;
    static int8x16_t operand(int value) { return vdupq_n_s8(static_cast<std::int8_t>(value)); }
    static Sum step(Sum sum, int8x16_t x, int8x16_t y) { return vdotq_s32(sum, x, y); }
};

struct Bf16 {
    using Sum = float32x4_t;
    using Lane = float;
    static constexpr int chains = 24;
    static constexpr int depth = 2;
    static bfloat16x8_t operand(int value) {
        const auto bits = static_cast<std::uint16_t>(std::bit_cast<unsigned>(static_cast<float>(value)) >> 16U);
        return vreinterpretq_bf16_u16(vdupq_n_u16(bits));
    }
    static Sum step(Sum sum, bfloat16x8_t x, bfloat16x8_t y) { return vbfdotq_f32(sum, x, y); }
};

}  // namespace

constinit const PeakKernel neon_dot_peak = PeakLoop<Int8>::kernel("neon-dot", Arithmetic::int8);
constinit const PeakKernel neon_bf16_peak = PeakLoop<Bf16>::kernel("neon-bf16", Arithmetic::bf16);

}  // namespace assay::kernels
