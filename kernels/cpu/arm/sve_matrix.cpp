// Each 128 bits of a vector hold a small matrix, which these instructions multiply.
#include "kernels/cpu/arm/sve_loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Int8 : Int32Sums<Int8> {
    static constexpr int depth = 8;
    static svint32_t step(svint32_t sum, svint8_t x, svint8_t y) { return svmmla(sum, x, y); }
};

struct Bf16 : Fp32Sums<Bf16> {
    static constexpr int depth = 4;
    static svbfloat16_t operand(int value) {
        const auto bits = __builtin_bit_cast(unsigned, static_cast<float>(value)) >> 16U;
        return svreinterpret_bf16(svdup_u16(static_cast<std::uint16_t>(bits)));
    }
    static svfloat32_t step(svfloat32_t sum, svbfloat16_t x, svbfloat16_t y) { return svbfmmla(sum, x, y); }
};

}  // namespace

PeakKernel sve_i8mm_peak() { return ScalablePeakLoop<Int8>::kernel("sve-i8mm", Arithmetic::int8); }
PeakKernel sve_bf16_peak() { return ScalablePeakLoop<Bf16>::kernel("sve-bf16", Arithmetic::bf16); }

}  // namespace assay::kernels
