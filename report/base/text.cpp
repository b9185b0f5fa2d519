#include "report/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace assay::report {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// The length of the visible UTF-8 character that starts `text`, or 0.
std::size_t visible_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (text.size() < length) return 0;
    char32_t code = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if (!continues_character(byte)) return 0;
        code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    const char32_t least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
    const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    const bool valid = code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid && !reorders ? length : 0;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string trim(std::string_view text) {
    constexpr std::string_view blanks(" \t\r\n\0", 5);
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> pieces;
    for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const auto end = text.find_first_of(separators, start);
        pieces.emplace_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string text;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) text += separator;
        text += piece;
    }
    return text;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shorten(std::string_view text, std::size_t bytes) {
    if (text.size() <= bytes) return std::string(text);
    std::size_t end = bytes > 3 ? bytes - 3 : 0;
    while (end > 0 && continues_character(text[end])) --end;
    return std::string(text.substr(0, end)) + "...";
}

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::size_t length = visible_length(text);
        if (length == 0) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        safe += text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return safe;
}

std::string file_safe(std::string_view text) {
    std::string name(text.substr(0, 48));
    for (char& letter : name) {
        if (!contains("abcdefghijklmnopqrstuvwxyz0123456789_", lower({&letter, 1}))) letter = '-';
    }
    return name;
}

std::string canonical_name(std::string_view name) { return join(split(lower(name), " \t_-"), "-"); }

bool is_near(std::string_view word, std::string_view name) {
    const std::size_t distance = edit_distance(word, name);
    return distance <= 1 || (distance == 2 && std::ranges::is_permutation(word, name));
}

std::string replace_all(std::string text, std::string_view part, std::string_view replacement) {
    if (!contains(text, part)) return text;
    std::string replaced;
    std::size_t start = 0;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, start)) {
        replaced.append(text, start, at - start).append(replacement);
        start = at + part.size();
    }
    return replaced.append(text, start);
}

std::string with_plain_spaces(std::string text) {
    for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"})
        text = replace_all(std::move(text), space, " ");
    return text;
}

std::optional<bool> parse_boolean(std::string_view text) {
    const std::string word = lower(trim(text));
    if (word == "yes" || word == "true" || word == "on" || word == "1") return true;
    if (word == "no" || word == "false" || word == "off" || word == "0") return false;
    return std::nullopt;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known) {
    const auto distance = [&](const std::string& name) { return edit_distance(lower(word), name); };
    const auto best = std::ranges::min_element(known, {}, distance);
    if (best == known.end() || distance(*best) > std::min<std::size_t>(2, best->size() / 2))
        return std::nullopt;
    return *best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
    if (const auto name = nearest(word, known)) return fmt::format("Did you mean '{}'?", *name);
    return fmt::format("Use one of: {}.", join(known, ", "));
}

std::string wrap(std::string_view text, std::size_t indent) {
    std::string lines;
    for (std::size_t margin = 0; text.size() + margin > terminal_columns; margin = indent) {
        const std::size_t start = std::min(text.find_first_not_of(' '), text.size());
        std::size_t end = text.rfind(' ', terminal_columns - margin);
        if (end == std::string_view::npos || end < start) end = text.find(' ', start);
        if (end == std::string_view::npos) break;
        lines.append(text.substr(0, text.find_last_not_of(' ', end) + 1)) += '\n';
        text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
        if (text.empty()) return lines;
        lines.append(indent, ' ');
    }
    return lines.append(text) + '\n';
}

std::string shell_word(const std::string& word) {
    const bool is_plain =
        lower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.,:/=@+") == std::string::npos;
    return is_plain && !word.empty() ? word : "'" + replace_all(word, "'", R"('\'')") + "'";
}

}  // namespace assay::report
