#include "kernels/cpu/pattern.h"

#include <array>

namespace assay::kernels {
namespace {

// Every x86-64 and Arm CPU has this vector width. It is enough for one core to saturate its share of the memory
// bandwidth.
using Pair = std::uint64_t __attribute__((vector_size(16)));

constexpr std::size_t line_words = 8;
// Several distant streams keep more prefetchers busy than one does.
constexpr std::size_t ways = 2;

class Sequence {
public:
    Sequence(const WordPattern& pattern, std::size_t index)
        : value_{pattern.first + index * pattern.step, pattern.first + (index + 1) * pattern.step},
          step_(Pair{} + 2 * pattern.step),
          mask_(Pair{} + pattern.mask) {}
    Pair next() {
        const Pair result = value_ ^ mask_;
        value_ += step_;
        return result;
    }

private:
    Pair value_, step_, mask_;
};

// The wrong word is reported from the value that was loaded, because a second read might return the correct
// value.
[[gnu::always_inline]] inline std::optional<WrongWord> replace_line(std::uint64_t* words, std::size_t index,
                                                                    const WordPattern& old, Sequence& expected,
                                                                    Sequence& fresh) {
    std::array<Pair, line_words / 2> errors;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < errors.size(); ++i) {
        Pair found;
        __builtin_memcpy(&found, words + index + 2 * i, sizeof found);
        errors[i] = found ^ expected.next();
        const Pair value = fresh.next();
        __builtin_memcpy(words + index + 2 * i, &value, sizeof value);
    }
    const Pair any = errors[0] | errors[1] | errors[2] | errors[3];
    if (__builtin_expect(any[0] | any[1], 0) == 0) return std::nullopt;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < line_words; ++i) {
        if (const std::uint64_t error = errors[i / 2][i % 2]; error != 0)
            return WrongWord{index + i, old.at(index + i) ^ error};
    }
    return std::nullopt;
}

}  // namespace

std::optional<WrongWord> replace_pattern(std::uint64_t* words, std::size_t begin, std::size_t end,
                                         const WordPattern& old, const WordPattern& next) {
    const std::size_t part = (end - begin) / ways;
    std::array<Sequence, ways> expected{Sequence(old, begin), Sequence(old, begin + part)};
    std::array<Sequence, ways> fresh{Sequence(next, begin), Sequence(next, begin + part)};
    for (std::size_t index = begin; index < begin + part; index += line_words) {
#pragma GCC unroll 2
        for (std::size_t way = 0; way < ways; ++way) {
            if (const auto wrong = replace_line(words, index + way * part, old, expected[way], fresh[way]))
                return wrong;
        }
    }
    return std::nullopt;
}

}  // namespace assay::kernels
