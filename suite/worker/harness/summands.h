#pragma once

#include <cstdint>

#include "suite/layer.h"

// What each rank adds to the input of a collective, so that misplaced data shows and the sum has a closed form.
// The sum must be exact in whatever order it is added up, or rounding would pass for a hardware fault.
namespace assay::suite {

struct Summands {
    std::int64_t stride;
    std::int64_t period;

    constexpr std::int64_t of_rank(std::int64_t rank) const { return rank % period * stride; }
    constexpr std::int64_t total(std::int64_t ranks) const {
        const std::int64_t rest = ranks % period;
        return (ranks / period * (period * (period - 1) / 2) + rest * (rest - 1) / 2) * stride;
    }
};

// Doubles, beside items below 2^20: exact up to two million ranks.
inline constexpr Summands mpi_summands{std::int64_t{1} << 20U, 4093};
// Floats, beside noise up to 256: exact up to 58,000 GPUs.
inline constexpr Summands nccl_summands{1, 61};

}  // namespace assay::suite
