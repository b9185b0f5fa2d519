#pragma once

#include <map>
#include <string>
#include <vector>

namespace assay::report {

// Plain text in cells. Each format escapes it in its own way.
struct Table {
    std::string title;
    std::vector<std::string> header;
    std::vector<std::vector<std::string>> rows;
    bool side_by_side = false;  // Each column after the first is one of the things that are compared.
    // By row and column: the path of a file that the cell leads to, in HTML.
    std::map<std::pair<std::size_t, std::size_t>, std::string> links;
};

// Aligned, and safe for a terminal. Empty if there are no rows.
// To fit in `columns`, the widest cells wrap. Columns that still do not fit are printed under each row, or,
// for a side-by-side table, in further blocks that repeat the first column. A word is never broken.
std::string as_text(const Table& table, std::size_t columns = std::string::npos);

// Breaks `text` at spaces into lines of at most `width`, which must not exceed `terminal_columns`.
std::vector<std::string> lines_within(const std::string& text, std::size_t width);

}  // namespace assay::report
