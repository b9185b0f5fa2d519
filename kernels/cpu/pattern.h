#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace assay::kernels {

// Word i of a buffer holds (first + i * step) ^ mask. With a non-zero step all words differ, so a write to the
// wrong address is detected too.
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

// Checks that words `begin` to `end` hold `old`, and overwrites them with `next` while they are still in the
// cache. Stops at the first wrong word. Both bounds are multiples of `pattern_block`.
std::optional<WrongWord> replace_pattern(std::uint64_t* words, std::size_t begin, std::size_t end,
                                         const WordPattern& old, const WordPattern& next);

}  // namespace assay::kernels
