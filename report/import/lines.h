#pragma once

#include <ranges>
#include <string>
#include <vector>

namespace assay::report {

// A file's lines: trimmed, and without the colours and the rank prefixes that launchers add. They take no more
// memory than the file, however short they are. Reading them in order is fastest.
class Lines {
public:
    explicit Lines(std::string text);

    std::size_t size() const { return size_; }
    std::string operator[](std::size_t line) const;
    auto all() const {
        return std::views::iota(std::size_t{0}, size_) |
               std::views::transform([this](std::size_t i) { return (*this)[i]; });
    }
    // All of them, each with its line feed.
    std::string_view text() const { return text_; }
    // The line that holds that byte of `text`.
    std::size_t line_at(std::size_t offset) const;

private:
    static constexpr std::size_t lines_in_a_block = 256;

    std::string text_;
    std::vector<std::size_t> block_starts_;
    std::size_t size_ = 0;
    mutable std::size_t last_line_ = 0, last_start_ = 0;
};

}  // namespace assay::report
