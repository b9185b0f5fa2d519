#include "report/render/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/base/text.h"

namespace assay::report {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

constexpr std::size_t column_gap = 2;
// Text in a column narrower than this is hard to read.
constexpr std::size_t narrowest_wrapped_column = 24;

struct TextColumn {
    std::size_t index = 0;
    std::size_t width = 0;
    std::size_t min_width = 0;
};

TextColumn measure_column(const TextRows& rows, std::size_t index) {
    std::size_t width = 0;
    std::size_t longest_word = 0;
    for (const auto& row : rows) {
        width = std::max(width, row[index].size());
        for (const std::string& word : split(row[index], " "))
            longest_word = std::max(longest_word, word.size());
    }
    // Aim for three lines a cell at most, but leave room for the other columns.
    const std::size_t readable = std::clamp(width / 3, narrowest_wrapped_column, 2 * narrowest_wrapped_column);
    return {index, width, std::min(width, std::max(longest_word, readable))};
}

std::size_t total_width(const std::vector<TextColumn>& columns, std::size_t TextColumn::* width) {
    std::size_t total = 0;
    for (const TextColumn& column : columns) total += column.*width + column_gap;
    return total - column_gap;
}

// The first column, and as many as fit from `next` on, narrowed to fit. Advances `next` past them.
std::vector<TextColumn> take_columns(const std::vector<TextColumn>& all, std::size_t& next, std::size_t room,
                                     std::size_t at_least) {
    std::vector<TextColumn> taken{all.front()};
    while (next < all.size() &&
           (taken.size() < at_least ||
            total_width(taken, &TextColumn::min_width) + column_gap + all[next].min_width <= room))
        taken.push_back(all[next++]);
    for (TextColumn& column : taken) column.width = std::max(column.min_width, std::min(column.width, room));
    while (total_width(taken, &TextColumn::width) > room) {
        TextColumn& widest = *std::ranges::max_element(
            taken, {}, [](const TextColumn& c) { return c.width > c.min_width ? c.width : 0; });
        if (widest.width == widest.min_width) break;
        --widest.width;
    }
    return taken;
}

std::string row_text(const std::vector<std::string>& row, const std::vector<TextColumn>& columns,
                     const std::string& margin) {
    TextRows cells;
    std::size_t height = 1;
    for (const TextColumn& column : columns) {
        const std::string& cell = row[column.index];
        cells.push_back(cell.size() <= column.width ? std::vector{cell} : lines_within(cell, column.width));
        height = std::max(height, cells.back().size());
    }
    std::string text;
    for (std::size_t number = 0; number < height; ++number) {
        std::string line = margin;
        for (std::size_t i = 0; i < cells.size(); ++i)
            line += fmt::format("{:<{}}", number < cells[i].size() ? cells[i][number] : "",
                                columns[i].width + column_gap);
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

// The cells from `first` on, each under the row and after its column's name.
std::string overflow_text(const std::vector<std::string>& row, const std::vector<std::string>& header,
                          std::size_t first, const std::string& margin, std::size_t room) {
    const std::string indent(4, ' ');
    std::string text;
    for (std::size_t i = first; i < row.size(); ++i) {
        if (row[i].empty()) continue;
        const std::string label = i < header.size() && !header[i].empty() ? printable(header[i]) + ": " : "";
        for (const std::string& line : lines_within(label + row[i], room - indent.size()))
            text += fmt::format("{}{}{}\n", margin, indent, line);
    }
    return text;
}

}  // namespace

std::vector<std::string> lines_within(const std::string& text, std::size_t width) {
    const std::size_t unused = terminal_columns - std::min(width, terminal_columns);
    std::vector<std::string> lines = split(wrap(std::string(unused, ' ') + text, unused), "\n");
    for (std::string& line : lines) line.erase(0, unused);
    return lines;
}

std::string as_text(const Table& table, std::size_t columns) {
    if (table.rows.empty()) return {};
    TextRows rows = table.rows;
    if (!table.header.empty()) rows.insert(rows.begin(), table.header);
    std::size_t count = 1;
    for (const auto& row : rows) count = std::max(count, row.size());
    for (auto& row : rows) {
        row.resize(count);
        for (std::string& cell : row) cell = printable(cell);
    }
    std::vector<TextColumn> all;
    all.reserve(count);
    for (std::size_t i = 0; i < count; ++i) all.push_back(measure_column(rows, i));

    const std::string margin = table.title.empty() ? "" : "  ";
    const std::size_t room = columns - margin.size();
    std::string text = table.title.empty() ? "" : printable(table.title) + "\n";
    for (std::size_t next = 1;; text += "\n") {
        const std::vector<TextColumn> taken = take_columns(all, next, room, table.side_by_side ? 2 : 1);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            text += row_text(rows[i], taken, margin);
            if (!table.side_by_side && (i > 0 || table.header.empty()))
                text += overflow_text(rows[i], table.header, next, margin, room);
        }
        if (!table.side_by_side || next == count) return text;
    }
}

}  // namespace assay::report
