#include "report/render/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/base/text.h"

namespace assay::report {

std::string as_text(const Table& table) {
    if (table.rows.empty()) return {};
    auto rows = table.rows;
    if (!table.header.empty()) rows.insert(rows.begin(), table.header);
    std::vector<std::size_t> widths;
    for (auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            row[column] = printable(row[column]);
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text = table.title.empty() ? "" : printable(table.title) + "\n";
    for (const auto& row : rows) {
        std::string line = table.title.empty() ? "" : "  ";
        for (std::size_t column = 0; column < row.size(); ++column) {
            line += fmt::format("{:<{}}", row[column], widths[column] + 2);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

}  // namespace assay::report
