#include "suite/plan/job_pattern.h"

#include <cmath>
#include <regex>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::suite {
namespace {

// std::regex recurses once for each character, both of the pattern and of the text.
constexpr std::size_t longest_pattern = 500;
constexpr std::size_t longest_matched_line = 4000;

double captured_number(const std::string& text) {
    static const std::regex in_thousands(R"([1-9]\d{0,2}(,\d{3})+(\.\d*)?)");
    const auto number =
        parse_number<double>(std::regex_match(text, in_thousands) ? replace_all(text, ",", "") : text);
    if (number && std::isfinite(*number) && *number >= 0) return *number;
    throw InputError("The pattern's group matched '{}', which is not a rate or a time.", shorten(text, 60));
}

}  // namespace

MaybeText problem_in_pattern(const std::string& pattern) try {
    if (pattern.size() > longest_pattern) return fmt::format("is longer than {} characters", longest_pattern);
    if (std::regex(pattern).mark_count() == 1) return std::nullopt;
    return "needs exactly one group in parentheses, around the number";
} catch (const std::regex_error&) {
    return "is not a regular expression";
}

std::vector<double> numbers_matching(const std::string& pattern, const std::string& output) {
    static const std::regex colours("\x1b\\[[0-9;]*m");
    const std::regex expression(pattern);
    std::vector<double> numbers;
    // A progress bar ends its lines with a carriage return.
    for (std::string& line : split(output, "\r\n")) {
        if (line.size() > longest_matched_line) continue;
        if (contains(line, "\x1b")) line = std::regex_replace(line, colours, "");
        if (std::smatch match; std::regex_search(line, match, expression))
            numbers.push_back(captured_number(trim(match.str(1))));
    }
    return numbers;
}

}  // namespace assay::suite
