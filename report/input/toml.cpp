#include "report/input/toml.h"

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"
#include "report/input/decode.h"

namespace assay::report {
namespace {

constexpr int deepest_toml = 16;

// The place of the last quotation mark of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
    const char mark = text[start];
    const std::string triple(3, mark);
    const std::string closer = text.substr(start, 3) == triple ? triple : triple.substr(2);
    for (std::size_t i = start + closer.size(); i < text.size(); ++i) {
        if (mark == '"' && text[i] == '\\') {
            ++i;
        } else if (text.substr(i, closer.size()) == closer) {
            return closer == triple ? std::min(text.find_first_not_of(mark, i), text.size()) - 1 : i;
        }
    }
    return text.size();
}

// toml++ recurses once for each part of a dotted name, without a limit.
void check_nesting(std::string_view text, const std::string& source) {
    int brackets = 0, dots = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char letter = text[i];
        if (letter == '"' || letter == '\'') i = end_of_string(text, i);
        if (letter == '#') i = std::min(text.find('\n', i), text.size()) - 1;
        if (letter == '[' || letter == '{') ++brackets;
        if (letter == ']' || letter == '}') --brackets;
        if (letter == '.') ++dots;
        if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
        if (std::max(brackets, dots) > deepest_toml) {
            throw InputError("{}:{}: is nested more than {} deep. If this is text, put it in quotes.", source,
                             std::ranges::count(text.substr(0, i), '\n') + 1, deepest_toml);
        }
    }
}

}  // namespace

toml::table parse_toml(const std::string& bytes, const std::string& source) {
    const std::string text = plain_text(bytes);
    check_nesting(text, source);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw InputError("{}:{}:{}: {}. Write TOML: name = \"value\", with text in straight quotes.", source,
                         error.source().begin.line, error.source().begin.column, error.description());
    }
}

}  // namespace assay::report
