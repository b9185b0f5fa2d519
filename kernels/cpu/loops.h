#pragma once

#include "kernels/cpu/kernels.h"

// The loops that every instruction set shares. Each file instantiates them with types of its own anonymous
// namespace, so the linker can never swap an AVX-512 copy in for a baseline one.
namespace assay::kernels {

// `Op` gives: Sum, a register type; Lane, its element; chains; depth, the products that one step adds to a
// lane; operand(int); step(sum, x, y).
template <class Op>
struct PeakLoop {
    static constexpr int lanes = sizeof(typename Op::Sum) / sizeof(typename Op::Lane);

    static double run(std::int64_t rounds, int x, int y) {
        using Lane = typename Op::Lane;
        const auto left = Op::operand(x);
        const auto right = Op::operand(y);
        typename Op::Sum sums[Op::chains];
        // Chains that started equal would be merged by the compiler.
#pragma GCC unroll 32
        for (int chain = 0; chain < Op::chains; ++chain)
            sums[chain] = typename Op::Sum{} + static_cast<Lane>(chain);
        for (std::int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
            for (int chain = 0; chain < Op::chains; ++chain) sums[chain] = Op::step(sums[chain], left, right);
        }
        Lane parts[Op::chains][lanes];
#pragma GCC unroll 32
        for (int chain = 0; chain < Op::chains; ++chain) {
            const typename Op::Sum sum = sums[chain];
            __builtin_memcpy(parts[chain], &sum, sizeof sum);
        }
        double total = 0;
        for (int chain = 0; chain < Op::chains; ++chain) {
            for (const Lane part : parts[chain]) total += static_cast<double>(part) - chain;
        }
        return total;
    }

    static constexpr PeakKernel kernel(const char* name, Arithmetic arithmetic) {
        return {name, arithmetic, std::int64_t{Op::chains} * lanes * Op::depth, 65536, run};
    }
};

// `Io` gives: Vector, of doubles; stream(to, vector), a non-temporal store; fence().
template <class Io, bool non_temporal, int ways>
struct StreamLoop {
    using Vector = typename Io::Vector;
    static constexpr std::size_t width = sizeof(Vector) / sizeof(double);
    static constexpr std::size_t unroll = 32 / width / (ways > 1 ? 2 : 1);

    static Vector load(const double* from) {
        Vector vector;
        __builtin_memcpy(&vector, __builtin_assume_aligned(from, sizeof vector), sizeof vector);
        return vector;
    }

    template <class Visit>
    static void walk(std::size_t count, const Visit& visit) {
        const std::size_t part = count / ways;
        for (std::size_t i = 0; i < part; i += unroll * width) {
#pragma GCC unroll 8
            for (std::size_t way = 0; way < ways; ++way) {
#pragma GCC unroll 16
                for (std::size_t k = 0; k < unroll; ++k)
                    visit(way * part + i + k * width, (way * unroll + k) % 4);
            }
        }
    }

    template <class Compute>
    static void fill(double* to, std::size_t count, const Compute& compute) {
        walk(count, [=](std::size_t i, std::size_t /*slot*/) {
            const Vector vector = compute(i);
            if constexpr (non_temporal) {
                Io::stream(to + i, vector);
            } else {
                __builtin_memcpy(__builtin_assume_aligned(to + i, sizeof vector), &vector, sizeof vector);
            }
        });
        if constexpr (non_temporal) Io::fence();
    }

    static double sum(const double* from, std::size_t count) {
        Vector sums[4] = {};
        walk(count, [&](std::size_t i, std::size_t slot) { sums[slot] += load(from + i); });
        const Vector all = sums[0] + sums[1] + sums[2] + sums[3];
        double total = 0;
        for (std::size_t lane = 0; lane < width; ++lane) total += all[lane];
        return total;
    }

    static double run(StreamOp op, const StreamArrays& arrays) {
        double* a = arrays.a;
        const double* b = arrays.b;
        const double* c = arrays.c;
        const Vector s = Vector{} + arrays.s;
        const std::size_t n = arrays.count;
        switch (op) {
            case StreamOp::copy: fill(a, n, [=](std::size_t i) { return load(b + i); }); break;
            case StreamOp::scale: fill(a, n, [=](std::size_t i) { return s * load(b + i); }); break;
            case StreamOp::add: fill(a, n, [=](std::size_t i) { return load(b + i) + load(c + i); }); break;
            case StreamOp::triad:
                fill(a, n, [=](std::size_t i) { return load(b + i) + s * load(c + i); });
                break;
            case StreamOp::write: fill(a, n, [=](std::size_t /*i*/) { return s; }); break;
            case StreamOp::read: return sum(b, n);
        }
        return 0;
    }

    static constexpr StreamKernel kernel(const char* name) { return {name, non_temporal, ways, run}; }
};

template <class Io>
constexpr std::array<StreamKernel, 4> stream_family(const char* name) {
    return {StreamLoop<Io, true, 1>::kernel(name), StreamLoop<Io, true, 4>::kernel(name),
            StreamLoop<Io, false, 1>::kernel(name), StreamLoop<Io, false, 4>::kernel(name)};
}

}  // namespace assay::kernels
