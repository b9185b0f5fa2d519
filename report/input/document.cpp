#include "report/input/document.h"

#include <algorithm>
#include <map>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/toml.h"

namespace assay::report {
namespace {

struct Flattener {
    const std::string& source;
    Empties empties;
    std::multimap<toml::source_index, Entry> by_line;

    void add(const toml::node& node, const std::vector<std::string>& path) {
        const auto line = node.source().begin.line;
        const std::string place = fmt::format("{}:{}", source, line);
        const bool is_empty =
            node.is_table() ? node.as_table()->empty() : node.is_array() && node.as_array()->empty();
        if (is_empty && empties == Empties::refused && !path.empty())
            throw InputError("{}: '{}' is empty. Fill it in, or leave it out.", place, join(path, "."));
        if (const auto* table = node.as_table()) {
            for (const auto& [key, child] : *table) {
                std::vector<std::string> longer = path;
                longer.emplace_back(key.str());
                add(child, longer);
            }
        } else if (const auto* list = node.as_array()) {
            for (const toml::node& item : *list) add(item, path);
        } else if (const auto* text = node.as_string()) {
            by_line.emplace(line, Entry{path, text->get(), place, true});
        } else if (const auto* whole = node.as_integer()) {
            by_line.emplace(line, Entry{path, std::to_string(whole->get()), place});
        } else if (const auto* real = node.as_floating_point()) {
            by_line.emplace(line, Entry{path, fmt::format("{}", real->get()), place});
        } else if (const auto* flag = node.as_boolean()) {
            by_line.emplace(line, Entry{path, flag->get() ? "true" : "false", place});
        } else {
            throw InputError("{}: '{}' is a date or a time. Put it in quotes.", place, path.back());
        }
    }
};

}  // namespace

std::vector<Entry> parse_document(const std::string& bytes, const std::string& source, Empties empties) {
    Flattener flattener{source, empties, {}};
    flattener.add(parse_toml(bytes, source), {});
    std::vector<Entry> entries;
    for (auto& [line, entry] : flattener.by_line) entries.push_back(std::move(entry));
    return entries;
}

std::string toml_string(const std::string& text) {
    std::string result = "\"";
    for (const char letter : printable(text)) {
        if (letter == '"' || letter == '\\') result += '\\';
        result += letter;
    }
    return result + '"';
}

}  // namespace assay::report
