#pragma once

#include "kernels/cuda/tally.h"

namespace assay::kernels::cuda {

template <class Real>
struct Fma {
    static constexpr int chains = 8;  // Independent, to hide the latency of each.
    static constexpr int depth = 64;  // So that the loop's own instructions are under 1%.
    static constexpr Word kinds = 32;
    int rounds;
    Word seed;
    Tally tally;

    // A factor just above -1 keeps the values bounded, and lets an error propagate to the final result.
    ASSAY_ANYWHERE Word result(Word kind) const {
        const auto draw = [&](Word n) { return static_cast<Real>(operand(Format::fp64, seed, kind * 16 + n)); };
        const Real factor = std::fma(std::fabs(draw(0)), static_cast<Real>(0x1p-19), static_cast<Real>(-1));
        const Real term = draw(1);
        Real values[chains];
        ASSAY_UNROLLED for (int c = 0; c < chains; ++c) values[c] = draw(c + 2);
        ASSAY_ROLLED for (int round = 0; round < rounds; ++round) {
            ASSAY_UNROLLED for (int step = 0; step < depth * chains; ++step) {
                values[step % chains] = std::fma(values[step % chains], factor, term);
            }
        }
        Word digest = 0;
        ASSAY_UNROLLED for (const Real value : values) digest =
            scramble(digest + same_bits<Word, double>(value));
        return digest;
    }
    ASSAY_ANYWHERE void operator()(Word thread, Word /*threads*/) const {
        tally.sums[thread] += result(thread % kinds);
    }
};

struct Operands {
    Format format;
    void* to;
    Word items, seed;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        for (Word i = thread; i < items; i += threads) {
            const auto bits = [&](Word index) { return operand_bits(format, seed, index); };
            store_item(format, to, i, format == Format::fp4 ? bits(2 * i) | bits(2 * i + 1) << 4U : bits(i));
        }
    }
};

// Spot-checks a GEMM result. Recomputes one entry in each 32 x 32 square, from the seeds rather than from
// memory, and counts the entries that match. Entry (i, j) is at i + j * m. It is the dot product of vector i of
// A and vector j of B, each of length k.
struct CheckGemm {
    static constexpr Word side = 32;
    Format format;
    const void* product;
    Word m, n, k, seed_a, seed_b;
    Tally tally;

    ASSAY_ANYWHERE Word squares_down() const { return (m + side - 1) / side; }
    ASSAY_ANYWHERE Word squares() const { return squares_down() * ((n + side - 1) / side); }
    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        for (Word square = thread; square < squares(); square += threads) {
            const Word random = random_word(seed_a, ~square);
            const Word i = (square % squares_down() * side + random % side) % m;
            const Word j = (square / squares_down() * side + random / side % side) % n;
            double exact = 0;
            ASSAY_ROLLED for (Word l = 0; l < k; ++l) {
                exact += operand(format, seed_a, i * k + l) * operand(format, seed_b, j * k + l);
            }
            const double got = decode(result_of(format), load_item(result_of(format), product, i + j * m));
            if (fabs(got - exact) <= tolerance(format, k, exact)) {
                ++tally.sums[thread];
            } else {
                *tally.fault = i + j * m + 1;
            }
        }
    }
};

// Test data for collectives: small integers, whose sums over ranks are exact in any order. The expected output
// of every collective can also be written as a Wave, so it can be checked without a reference buffer.
struct Wave {
    Word seed, first, period;
    Word scale, offset, step;

    ASSAY_ANYWHERE float at(Word i) const {
        const Word noise = random_word(seed, first + i % period) % 256 + 1;
        const Word value = scale * noise + offset + step * (i / period);
        return static_cast<float>(value);
    }
};

struct WriteWave {
    float* to;
    Word items;
    Wave wave;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        for (Word i = thread; i < items; i += threads) to[i] = wave.at(i);
    }
};

struct CheckWave {
    const float* from;
    Word items;
    Wave wave;
    Tally tally;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        Word right = 0;
        for (Word i = thread; i < items; i += threads) right += from[i] == wave.at(i) ? 1 : 0;
        tally.sums[thread] += right;
    }
};

}  // namespace assay::kernels::cuda
