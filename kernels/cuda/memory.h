#pragma once

#include "kernels/cuda/tally.h"

namespace assay::kernels::cuda {

// The widest access of one thread.
struct alignas(16) Chunk {
    Word low, high;
};

// Cheap enough to compute at full memory bandwidth. Inverting the seed inverts every bit of the pattern.
ASSAY_ANYWHERE Chunk pattern(Word seed, Word index) {
    const Word mixed = (index + 1) * 0x9E3779B97F4A7C15;
    return {mixed ^ mixed >> 32U ^ seed, (mixed << 32U | mixed >> 32U) ^ index ^ ~seed};
}

// A block takes one tile at a time, and each thread has this many accesses in flight.
constexpr int accesses = 4;
constexpr Word tile_chunks = block_threads * accesses;

ASSAY_ANYWHERE Word first_chunk(Word thread) {
    return thread / block_threads * tile_chunks + thread % block_threads;
}

// In Fill, Copy, Verify and Invert, `chunks` must be a multiple of `tile_chunks`.
struct Fill {
    Chunk* to;
    Word chunks, seed;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        ASSAY_ROLLED for (Word at = first_chunk(thread); at < chunks; at += threads * accesses) {
            ASSAY_UNROLLED for (int i = 0; i < accesses; ++i) {
                to[at + i * block_threads] = pattern(seed, at + i * block_threads);
            }
        }
    }
};

struct Copy {
    Chunk* to;
    const Chunk* from;
    Word chunks;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        ASSAY_ROLLED for (Word at = first_chunk(thread); at < chunks; at += threads * accesses) {
            Chunk held[accesses];
            ASSAY_UNROLLED for (int i = 0; i < accesses; ++i) held[i] = from[at + i * block_threads];
            ASSAY_UNROLLED for (int i = 0; i < accesses; ++i) to[at + i * block_threads] = held[i];
        }
    }
};

// Counts the chunks that hold the pattern.
struct Verify {
    const Chunk* from;
    Word chunks, seed;
    Tally tally;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        Word right = 0;
        Word fault = 0;
        ASSAY_ROLLED for (Word at = first_chunk(thread); at < chunks; at += threads * accesses) {
            Chunk held[accesses];
            ASSAY_UNROLLED for (int i = 0; i < accesses; ++i) held[i] = from[at + i * block_threads];
            ASSAY_UNROLLED for (int i = 0; i < accesses; ++i) {
                const Chunk expected = pattern(seed, at + i * block_threads);
                const bool same = ((held[i].low ^ expected.low) | (held[i].high ^ expected.high)) == 0;
                right += same ? 1 : 0;
                fault = same ? fault : at + i * block_threads + 1;
            }
        }
        tally.sums[thread] += right;
        if (fault != 0) *tally.fault = fault;
    }
};

// One sweep of a moving inversion: counts the chunks that hold the pattern, and inverts each as it goes. A
// wrong bit stays wrong.
struct Invert {
    Chunk* memory;
    Word chunks, seed;
    bool downwards;
    Tally tally;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        Word right = 0;
        for (Word step = thread; step < chunks; step += threads) {
            const Word at = downwards ? chunks - 1 - step : step;
            const Chunk held = memory[at];
            const Chunk expected = pattern(seed, at);
            memory[at] = {~held.low, ~held.high};
            if (held.low == expected.low && held.high == expected.high) {
                ++right;
            } else {
                *tally.fault = at + 1;
            }
        }
        tally.sums[thread] += right;
    }
};

// Any changed bit changes the sum, and so does a swap of two chunks.
struct Digest {
    Chunk* from;
    Word chunks;
    Tally tally;
    bool erases = false;  // Zeroes the data, so that the next digest covers only new writes.

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        Word sum = 0;
        for (Word at = thread; at < chunks; at += threads) {
            const Chunk held = from[at];
            sum += scramble(scramble(held.low + at) + held.high);
            if (erases) from[at] = {0, 0};
        }
        tally.sums[thread] += sum;
    }
};

// A pointer-chase cycle visits all `cells`, which must be a power of two. Each cell has its own cache line.
constexpr Word cell_words = 16;
ASSAY_ANYWHERE Word next_cell(Word cell, Word cells) {
    return (cell * 0x5851F42D4C957F2D + 12345) & (cells - 1);
}

struct WriteCycle {
    Word* words;
    Word cells;

    ASSAY_ANYWHERE void operator()(Word thread, Word threads) const {
        for (Word cell = thread; cell < cells; cell += threads)
            words[cell * cell_words] = next_cell(cell, cells);
    }
};

// Follows the cycle for `steps` loads, and stores the index of the last cell plus one in the tally.
struct Chase {
    const Word* words;
    Word cells, first, steps;
    Tally tally;

    ASSAY_ANYWHERE void operator()(Word thread, Word /*threads*/) const {
        if (thread != 0) return;
        Word cell = first;
        for (Word step = 0; step < steps; ++step) cell = words[(cell & (cells - 1)) * cell_words];
        tally.sums[0] = cell + 1;
    }
};

struct Tick {
    Tally tally;

    ASSAY_ANYWHERE void operator()(Word thread, Word /*threads*/) const {
        if (thread == 0) ++tally.sums[0];
    }
};

}  // namespace assay::kernels::cuda
