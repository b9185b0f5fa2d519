#pragma once

#include <cstdint>

#include "suite/layer.h"

// The offset that each rank adds to its input to a collective. It makes misplaced data detectable and gives the
// sum a closed form. The sum must be exact in any order of addition, or rounding would look like a hardware
// fault.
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

// For doubles, added to values below 2^20: exact up to two million ranks.
inline constexpr Summands mpi_summands{std::int64_t{1} << 20U, 4093};
// For floats, added to random values up to 256: exact up to 58,000 GPUs.
inline constexpr Summands nccl_summands{1, 61};

}  // namespace assay::suite
