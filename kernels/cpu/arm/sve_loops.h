#pragma once

#include <arm_sve.h>

#include <utility>

#include "kernels/cpu/kernels.h"

// The peak loop for vectors whose length is known only at run time. Such a vector cannot be an array's element,
// so each chain is a parameter.
namespace assay::kernels {

// `Op` gives: start(chain), a vector of that number; operand(int); step(sum, x, y); total(sum), over its lanes;
// lanes(); depth, the products that one step adds to a lane; most_rounds.
template <class Op>
struct ScalablePeakLoop {
    static constexpr int chains = 24;

    [[gnu::always_inline]] static double accumulate(std::int64_t rounds, int x, int y, auto... sums) {
        const auto left = Op::operand(x);
        const auto right = Op::operand(y);
        for (std::int64_t round = 0; round < rounds; ++round) ((sums = Op::step(sums, left, right)), ...);
        return (Op::total(sums) + ...);
    }

    // Chains that started equal would be merged by the compiler.
    template <int... chain>
    static double run_chains(std::int64_t rounds, int x, int y, std::integer_sequence<int, chain...> /*all*/) {
        return accumulate(rounds, x, y, Op::start(chain)...) - static_cast<double>(Op::lanes()) * (chain + ...);
    }

    static double run(std::int64_t rounds, int x, int y) {
        return run_chains(rounds, x, y, std::make_integer_sequence<int, chains>());
    }

    static PeakKernel kernel(const char* name, Arithmetic arithmetic) {
        return {name, arithmetic, static_cast<std::int64_t>(Op::lanes()) * chains * Op::depth, Op::most_rounds,
                run};
    }
};

// The sums of several instructions. They are templates, so that each file has its own copy.
template <class Op>
struct Fp32Sums {
    static constexpr std::int64_t most_rounds = 65536;
    static std::uint64_t lanes() { return svcntw(); }
    static svfloat32_t start(int chain) { return svdup_f32(static_cast<float>(chain)); }
    // In double precision, where the total is still exact.
    static double total(svfloat32_t sum) {
        const svbool_t all = svptrue_b64();
        return svaddv(all, svadd_x(all, svcvt_f64_x(all, sum), svcvt_f64_x(all, svtrn2(sum, sum))));
    }

private:
    Fp32Sums() = default;
    friend Op;
};

template <class Op>
struct Int32Sums {
    static constexpr std::int64_t most_rounds = 65536;
    static std::uint64_t lanes() { return svcntw(); }
    static svint32_t start(int chain) { return svdup_s32(chain); }
    static svint8_t operand(int value) { return svdup_s8(static_cast<std::int8_t>(value)); }
    static double total(svint32_t sum) { return static_cast<double>(svaddv(svptrue_b32(), sum)); }

private:
    Int32Sums() = default;
    friend Op;
};

}  // namespace assay::kernels
