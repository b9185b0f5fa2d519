#pragma once

#include <string>
#include <vector>

namespace assay::report {

// Plain text in cells. Each format escapes it in its own way.
struct Table {
    std::string title;
    std::vector<std::string> header;
    std::vector<std::vector<std::string>> rows;
};

// Aligned, and safe for a terminal. Empty if there are no rows.
std::string as_text(const Table& table);

}  // namespace assay::report
