#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

using Doubles = double __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));

// Without a fused instruction x * y would be hoisted out of the loop. So the sum itself is multiplied, by a
// 1 that the compiler cannot see.
template <class Vector, class Element>
struct MultiplyThenAdd {
    using Sum = Vector;
    using Lane = Element;
    static constexpr int chains = 14;
    static constexpr int depth = 1;
    struct Operand {
        Vector value, one;
    };
    static Operand operand(int value) {
        volatile Element one = 1;
        return {Vector{} + static_cast<Element>(value), Vector{} + one};
    }
    static Sum step(Sum sum, Operand x, Operand y) { return sum * x.one + x.value * y.value; }
};

struct Plain {
    using Vector = Doubles;
};

}  // namespace

constinit const std::array<PeakKernel, 2> portable_peaks{
    PeakLoop<MultiplyThenAdd<Doubles, double>>::kernel("portable", Arithmetic::fp64),
    PeakLoop<MultiplyThenAdd<Floats, float>>::kernel("portable", Arithmetic::fp32)};
constinit const std::array<StreamKernel, 2> portable_streams{StreamLoop<Plain, false, 1>::kernel("portable"),
                                                             StreamLoop<Plain, false, 4>::kernel("portable")};

std::vector<PeakKernel> peak_kernels(Arithmetic arithmetic) {
    std::vector<PeakKernel> kernels = native_peaks();
    kernels.insert(kernels.end(), portable_peaks.begin(), portable_peaks.end());
    std::erase_if(kernels, [&](const PeakKernel& kernel) { return kernel.arithmetic != arithmetic; });
    return kernels;
}

std::vector<StreamKernel> stream_kernels() {
    std::vector<StreamKernel> kernels = native_streams();
    kernels.insert(kernels.end(), portable_streams.begin(), portable_streams.end());
    return kernels;
}

const void* chase(const void* start, std::int64_t steps) {
#pragma GCC unroll 16
    for (std::int64_t step = 0; step < steps; ++step) start = *static_cast<const void* const*>(start);
    return start;
}

std::uint64_t count_cycles(std::int64_t additions, std::uint64_t step) {
    std::uint64_t sum = 0;
    asm("" : "+r"(step));  // Recent cores add a constant in no time at all, so it must stay a register.
    for (std::int64_t done = 0; done < additions; done += 64) {
#pragma GCC unroll 64
        for (int i = 0; i < 64; ++i) {
            sum += step;
            asm volatile("" : "+r"(sum));
        }
    }
    return sum;
}

}  // namespace assay::kernels
