#include "kernels/cpu/arm/sve_loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Fp64 {
    static constexpr int depth = 1;
    static constexpr std::int64_t most_rounds = 65536;
    static std::uint64_t lanes() { return svcntd(); }
    static svfloat64_t start(int chain) { return svdup_f64(chain); }
    static svfloat64_t operand(int value) { return svdup_f64(value); }
    static svfloat64_t step(svfloat64_t sum, svfloat64_t x, svfloat64_t y) {
        return svmla_x(svptrue_b64(), sum, x, y);
    }
    static double total(svfloat64_t sum) { return svaddv(svptrue_b64(), sum); }
};

struct Fp32 : Fp32Sums<Fp32> {
    static constexpr int depth = 1;
    static svfloat32_t operand(int value) { return svdup_f32(static_cast<float>(value)); }
    static svfloat32_t step(svfloat32_t sum, svfloat32_t x, svfloat32_t y) {
        return svmla_x(svptrue_b32(), sum, x, y);
    }
};

struct Int8 : Int32Sums<Int8> {
    static constexpr int depth = 4;
    static svint32_t step(svint32_t sum, svint8_t x, svint8_t y) { return svdot(sum, x, y); }
};

// A vector length need not be a power of two, so the end of a part may fill only some lanes.
template <bool non_temporal, int ways>
struct ScalableStreamLoop {
    static void fill(double* to, std::size_t count, const auto& compute) {
        const std::size_t part = count / ways;
        const std::size_t width = svcntd();
        for (std::size_t i = 0; i < part; i += unroll * width) {
#pragma GCC unroll 4
            for (std::size_t way = 0; way < ways; ++way) {
#pragma GCC unroll 4
                for (std::size_t k = 0; k < unroll; ++k) {
                    const svbool_t active = svwhilelt_b64(i + k * width, part);
                    const std::size_t at = way * part + i + k * width;
                    if constexpr (non_temporal) {
                        svstnt1(active, to + at, compute(active, at));
                    } else {
                        svst1(active, to + at, compute(active, at));
                    }
                }
            }
        }
        if constexpr (non_temporal) asm volatile("dmb ishst" ::: "memory");
    }

    static double sum(const double* from, std::size_t count) {
        const std::size_t part = count / ways;
        const std::size_t width = svcntd();
        const svbool_t all = svptrue_b64();
        svfloat64_t first = svdup_f64(0), second = first, third = first, fourth = first;
        for (std::size_t i = 0; i < part; i += unroll * width) {
#pragma GCC unroll 4
            for (std::size_t way = 0; way < ways; ++way) {
                // Lanes that are not active load as zero.
                const auto load = [&](std::size_t k) {
                    return svld1(svwhilelt_b64(i + k * width, part), from + way * part + i + k * width);
                };
                first = svadd_x(all, first, load(0));
                second = svadd_x(all, second, load(1));
                third = svadd_x(all, third, load(2));
                fourth = svadd_x(all, fourth, load(3));
            }
        }
        return svaddv(all, svadd_x(all, svadd_x(all, first, second), svadd_x(all, third, fourth)));
    }

    static double run(StreamOp op, const StreamArrays& arrays) {
        double* a = arrays.a;
        const double* b = arrays.b;
        const double* c = arrays.c;
        const double s = arrays.s;
        const std::size_t n = arrays.count;
        switch (op) {
            case StreamOp::copy:
                fill(a, n, [=](svbool_t on, std::size_t i) { return svld1(on, b + i); });
                break;
            case StreamOp::scale:
                fill(a, n, [=](svbool_t on, std::size_t i) { return svmul_x(on, svld1(on, b + i), s); });
                break;
            case StreamOp::add:
                fill(a, n, [=](svbool_t on, std::size_t i) {
                    return svadd_x(on, svld1(on, b + i), svld1(on, c + i));
                });
                break;
            case StreamOp::triad:
                fill(a, n, [=](svbool_t on, std::size_t i) {
                    return svmla_x(on, svld1(on, b + i), svld1(on, c + i), s);
                });
                break;
            case StreamOp::write:
                fill(a, n, [=](svbool_t /*on*/, std::size_t /*i*/) { return svdup_f64(s); });
                break;
            case StreamOp::read: return sum(b, n);
        }
        return 0;
    }

    static constexpr std::size_t unroll = 4;
    static constexpr StreamKernel kernel{"sve", non_temporal, ways, run};
};

}  // namespace

std::array<PeakKernel, 3> sve_peaks() {
    return {ScalablePeakLoop<Fp64>::kernel("sve", Arithmetic::fp64),
            ScalablePeakLoop<Fp32>::kernel("sve", Arithmetic::fp32),
            ScalablePeakLoop<Int8>::kernel("sve", Arithmetic::int8)};
}

constinit const std::array<StreamKernel, 4> sve_streams{
    ScalableStreamLoop<true, 1>::kernel, ScalableStreamLoop<true, 4>::kernel,
    ScalableStreamLoop<false, 1>::kernel, ScalableStreamLoop<false, 4>::kernel};

}  // namespace assay::kernels
