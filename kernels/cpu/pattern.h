#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace assay::kernels {

// Word i of a buffer holds (first + i * step) ^ mask. With a step, no two words are alike, so a write that
// lands at the wrong address shows too.
struct WordPattern {
    std::uint64_t first = 0;
    std::uint64_t step = 0;
    std::uint64_t mask = 0;

    std::uint64_t at(std::size_t index) const { return (first + index * step) ^ mask; }
};

struct WrongWord {
    std::size_t index;
    std::uint64_t found;
};

inline constexpr std::size_t pattern_block = 1024;

// Checks that words `begin` to `end` hold `old`, and overwrites them with `next` as it goes, while their cache
// lines are still at hand. Stops at the first that is wrong. Both bounds are multiples of `pattern_block`.
std::optional<WrongWord> replace_pattern(std::uint64_t* words, std::size_t begin, std::size_t end,
                                         const WordPattern& old, const WordPattern& next);

}  // namespace assay::kernels
