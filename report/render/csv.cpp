#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/page.h"
#include "report/render/render.h"
#include "report/render/sections.h"

namespace assay::report {
namespace {

// A spreadsheet runs a cell that starts like a formula, so such text gets an apostrophe.
std::string text_cell(std::string_view raw) {
    std::string text = printable(raw);
    if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
    if (text.find_first_of("\",;") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

std::string number_cell(const std::optional<double>& number) {
    return number ? fmt::format("{}", *number) : "";
}

template <class Group>
std::string number_cell(const std::optional<Group>& group, double Group::* member) {
    return group ? fmt::format("{}", *group.*member) : "";
}

}  // namespace

std::string table_csv(const Table& table) {
    const auto line_of = [](std::vector<std::string> cells) {
        for (std::string& cell : cells) {
            const bool is_number =
                parse_number<double>(cell) && !contains(lower(cell), "n");  // Not -inf or -nan.
            if (!is_number) cell = text_cell(cell);
        }
        return join(cells, ",") + "\n";
    };
    std::string csv = table.header.empty() ? "" : line_of(table.header);
    for (const auto& row : table.rows) csv += line_of(row);
    return csv;
}

std::string render_csv(const Report& report) {
    std::string csv =
        "node,probe,metric,subject,params,phase,method,outcome,value,unit,better,interval_low,interval_high,"
        "samples,noisy,marks,p50,p99,p999,max,details,reason\n";
    for (const Measurement& m : report.measurements) {
        csv += join({text_cell(report.node.name),
                     text_cell(m.probe),
                     text_cell(m.metric),
                     text_cell(m.subject),
                     text_cell(to_text(m.params)),
                     text_cell(name_of(m.phase)),
                     std::to_string(m.method),
                     text_cell(name_of(m.outcome)),
                     number_cell(m.value),
                     text_cell(name_of(m.unit)),
                     text_cell(name_of(m.better)),
                     number_cell(m.interval, &Interval::low),
                     number_cell(m.interval, &Interval::high),
                     std::to_string(m.samples.size()),
                     m.noisy ? "true" : "false",
                     join(mark_names(m.marks), " "),
                     number_cell(m.histogram, &Percentiles::p50),
                     number_cell(m.histogram, &Percentiles::p99),
                     number_cell(m.histogram, &Percentiles::p999),
                     number_cell(m.histogram, &Percentiles::max),
                     text_cell(to_text(m.details)),
                     text_cell(m.reason.value_or(""))},
                    ",");
        csv += '\n';
    }
    return csv;
}

}  // namespace assay::report
