#pragma once

#include "report/render/table.h"

// A result as headings, sentences, charts and tables, which every output format shares.
namespace assay::report {

// Made by the functions of chart.h, which escape all text.
struct Chart {
    std::string html;  // Empty if there was nothing to draw.
};

struct Section {
    std::string title;
    std::vector<std::string> lines;
    std::vector<Chart> charts;  // Only in HTML.
    std::vector<Table> tables;
    bool folded = false;  // In HTML, each table opens under its title.
};

struct Page {
    std::string title;
    std::string headline;
    std::vector<std::string> reasons;
    std::string tone;  // accept, reject, incomplete, or nothing.
    std::vector<Section> sections;
    Table data;  // For CSV: plain numbers in base units.
};

std::string page_text(const Page& page);
std::string page_markdown(const Page& page);
// One file, with no script, that fetches nothing.
std::string page_html(const Page& page);
// A cell that a spreadsheet would run as a formula starts with an apostrophe.
std::string table_csv(const Table& table);

std::string html_escaped(std::string_view text);

}  // namespace assay::report
