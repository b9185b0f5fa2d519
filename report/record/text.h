#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

std::string trim(std::string_view text);
std::string lower(std::string_view text);
// Cuts at any of `separators`, and drops empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
// "1 core", "2 cores"
std::string counted(std::size_t count, std::string_view noun);

// At most `bytes` long, cut between characters and ended with "..." where it was longer.
std::string shorten(std::string_view text, std::size_t bytes);
// Safe for a terminal: control characters, direction overrides and stray bytes become visible escapes.
std::string printable(std::string_view text);

// Fit to be part of a file name on any system, and of a URL.
std::string file_safe(std::string_view text);

// Lower case with hyphens, so that Write_Disk and write-disk are one name.
std::string canonical_name(std::string_view name);
// Whether one slip of the hand could turn `word` into `name`.
bool is_near(std::string_view word, std::string_view name);
// "Did you mean 'plan'?" where one of `known` is close to `word`; else a sentence that lists them.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

// The whole of `text` as a number, in any locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return std::nullopt;
    return value;
}

}  // namespace assay
