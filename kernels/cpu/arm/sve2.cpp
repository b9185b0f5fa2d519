// SVE2 adds widening integer arithmetic. For FP64, FP32 and contiguous memory it has only SVE's instructions,
// so a CPU with SVE2 runs the kernels of sve.cpp for those.
#include "kernels/cpu/arm/sve_loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Int8 {
    static constexpr int depth = 2;
    static constexpr std::int64_t most_rounds = 1024;  // The sums have 16 bits.
    static std::uint64_t lanes() { return svcnth(); }
    static svint16_t start(int chain) { return svdup_s16(static_cast<std::int16_t>(chain)); }
    static svint8_t operand(int value) { return svdup_s8(static_cast<std::int8_t>(value)); }
    static svint16_t step(svint16_t sum, svint8_t x, svint8_t y) { return svmlalt(svmlalb(sum, x, y), x, y); }
    static double total(svint16_t sum) { return static_cast<double>(svaddv(svptrue_b16(), sum)); }
};

}  // namespace

PeakKernel sve2_peak() { return ScalablePeakLoop<Int8>::kernel("sve2", Arithmetic::int8); }

}  // namespace assay::kernels
