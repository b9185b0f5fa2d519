#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay::report {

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

// Safe as part of a URL, or of a file name on any system.
std::string file_safe(std::string_view text);

// Lower case with hyphens, so that Write_Disk and write-disk are one name.
std::string canonical_name(std::string_view name);
// Whether one typing error could turn `word` into `name`.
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

// Replaces no-break and thin spaces with plain ones. They come with text pasted from a web page or an e-mail.
std::string with_plain_spaces(std::string text);
std::string replace_all(std::string text, std::string_view part, std::string_view replacement);

// yes, true, on or 1; no, false, off or 0. Case does not matter.
std::optional<bool> parse_boolean(std::string_view text);

// The one of `known` that `word` is most likely a mistyping of, if any is close.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known);

inline constexpr std::size_t terminal_columns = 100;
// One paragraph, broken at spaces into lines that fit a terminal, each ending in a line feed. The lines after
// the first start with `indent` spaces. A word that is longer than a line, such as a path, stays whole.
std::string wrap(std::string_view text, std::size_t indent = 0);

// Quoted, if a shell would not read it as one plain word.
std::string shell_word(const std::string& word);

}  // namespace assay::report
