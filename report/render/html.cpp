#include <fmt/core.h>

#include "report/record/text.h"
#include "report/render/render.h"
#include "report/render/sections.h"

namespace assay {
namespace {

// The page holds no script and fetches nothing, and its policy says so to the browser.
constexpr const char* page_head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h2, summary { font-size: 1.1rem; font-weight: 600; margin: 1.4rem 0 .4rem }
summary { margin-top: .5rem; cursor: pointer }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid #8884 }
.short { white-space: nowrap }
.verdict { padding: .8rem 1rem; border-left: .4rem solid; background: #8882 }
.verdict b { font-size: 1.4rem; text-transform: uppercase; display: block }
.accept { border-color: #1a8a3a } .reject { border-color: #d22 } .incomplete { border-color: #d90 }
</style>
)html";

std::string escaped(std::string_view text) {
    std::string html;
    for (const char letter : printable(text)) {
        if (contains("&<>\"'", {&letter, 1})) {
            html += fmt::format("&#{};", static_cast<int>(letter));
        } else {
            html += letter;
        }
    }
    return html;
}

std::string html_table(const Table& table) {
    const auto row_of = [](const std::vector<std::string>& cells, const char* tag) {
        std::string row = "<tr>";
        for (const std::string& cell : cells) {
            row += fmt::format("<{0}{1}>{2}</{0}>", tag, cell.size() < 24 ? " class=short" : "", escaped(cell));
        }
        return row + "</tr>\n";
    };
    std::string html = "<div class=table><table>\n" + (table.header.empty() ? "" : row_of(table.header, "th"));
    for (const auto& row : table.rows) html += row_of(row, "td");
    return html + "</table></div>\n";
}

std::string html_sections(const std::vector<Table>& tables) {
    std::string html;
    for (const Table& table : tables) {
        if (!table.rows.empty())
            html += fmt::format("<h2>{}</h2>\n{}", escaped(table.title), html_table(table));
    }
    return html;
}

Table headline_table(const Report& report) {
    Table table{"Headline figures", {"Figure", "Subject", "Delivered", "Tuned", "95% interval", "Marks"}, {}};
    for (const FigureRow& row : figure_rows(report)) {
        const Measurement& m = row.latest();
        if (!m.headline) continue;
        table.rows.push_back({m.probe + " " + m.metric, m.subject, shown_value(row.delivered),
                              shown_value(row.tuned), shown_interval(m), join(mark_names(m.marks), ", ")});
    }
    return table;
}

}  // namespace

std::string render_html(const Report& report) {
    std::string html = page_head;
    html += fmt::format("<title>Assay: {0}</title>\n<h1>Assay report: {0}</h1>\n", escaped(report.node.name));
    html += fmt::format("<p class=\"verdict {0}\"><b>{0}</b>{1}</p>\n", name_of(report.verdict.result),
                        escaped(report.verdict.scope));
    html += "<p>This page proves nothing alone. Check its folder with <code>assay verify</code>.</p>\n";
    std::vector<Table> overview = overview_tables(report);
    overview.insert(overview.begin() + 1, headline_table(report));
    html += html_sections(overview) + "<h2>All figures</h2>\n";
    for (const Table& table : figure_tables(report)) {
        html += fmt::format("<details><summary>{}</summary>\n{}</details>\n", escaped(table.title),
                            html_table(table));
    }
    return html + html_sections(machine_tables({report.node, report.inventory})) + "</html>\n";
}

}  // namespace assay
