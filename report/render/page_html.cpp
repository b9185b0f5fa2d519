#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/page.h"

namespace assay::report {
namespace {

// The page holds no script and fetches nothing, and its policy says so to the browser.
constexpr const char* page_head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem }
h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem; break-after: avoid }
h3, summary, figcaption { font-size: 1rem; font-weight: 600; margin: .5rem 0 .3rem }
summary { cursor: pointer }
p, ul { margin: .4rem 0 }
ul { padding-left: 1.2rem }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid #8884 }
.short { white-space: nowrap } .long { min-width: 14rem }
.verdict { padding: .8rem 1rem; border-left: .4rem solid #27b; background: #8882 }
.verdict > b { font-size: 1.3rem; display: block }
.accept { border-color: #1a8a3a } .reject { border-color: #d22 } .incomplete { border-color: #d90 }
.charts { display: grid; gap: .8rem 2rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 22rem), 1fr)); margin-bottom: .8rem }
figure { margin: 0; max-width: 33rem; break-inside: avoid }
figure > svg { width: 100%; display: block; font-size: 12px; fill: currentColor }
.key { font-size: .85rem; display: flex; flex-wrap: wrap; gap: 0 1rem }
.key svg { width: 2.2em; height: 1em; vertical-align: middle; margin-right: .3em }
.grid { stroke: #8884 } .rule { stroke: currentColor; fill: none } .guide { stroke: currentColor; stroke-dasharray: 3 3 }
.c0 { color: #2a7fc1 } .c1 { color: #d9730d } .c2 { color: #1a9970 } .c3 { color: #b85fa0 } .c4 { color: #888 } .c5 { color: #a58a00 }
.line { fill: none; stroke: currentColor; stroke-width: 2 } .ink { fill: currentColor }
.halo { stroke: Canvas; stroke-width: 4; paint-order: stroke }
.box { fill: #8881; stroke: #888 }
.charts:has(.certificate) { display: block; break-after: page }
.certificate table { width: 100%; margin-bottom: .6rem }
.certificate th, .certificate td { overflow-wrap: anywhere; padding: .15rem .8rem .15rem 0 }
.certificate .term, body:has(.certificate) td.short:nth-child(-n+3) { white-space: nowrap }
.hands { display: flex; gap: 2rem; margin-top: 2.6rem } .hands span { flex: 1; border-top: 1px solid }
@page { margin: 15mm }
@media print {
  :root { color-scheme: light; font-size: 9pt; print-color-adjust: exact }
  body { margin: 0 } tr { break-inside: avoid } .table { overflow: visible }
  .short { white-space: normal } th, td { padding-right: .5rem }
  .long { min-width: 8rem; overflow-wrap: anywhere } .certificate .long { min-width: 0 }
  .certificate { font-size: 7.5pt; line-height: 1.2 } .certificate h3 { font-size: 8.5pt }
  .certificate th, .certificate td { padding-block: .5pt }
  details::details-content { content-visibility: visible }
}
</style>
)html";

// Whatever its name, a relative path stays one, and never becomes an address or a script.
std::string file_link(const std::string& path, const std::string& html) {
    std::string address = "./";
    for (const char letter : path) {
        const bool is_plain = contains("abcdefghijklmnopqrstuvwxyz0123456789-_./", lower({&letter, 1}));
        address +=
            is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
    return fmt::format(R"(<a href="{}">{}</a>)", address, html);
}

std::string html_table(const Table& table) {
    const auto row_of = [&](const std::vector<std::string>& cells, const char* tag, std::size_t number) {
        std::string row = "<tr>";
        for (std::size_t column = 0; const std::string& cell : cells) {
            const auto link = table.links.find({number, column++});
            const std::string text = html_escaped(cell);
            row +=
                fmt::format("<{0} class={1}>{2}</{0}>", tag, cell.size() < 32 ? "short" : "long",
                            link == table.links.end() || text.empty() ? text : file_link(link->second, text));
        }
        return row + "</tr>\n";
    };
    std::string html = "<div class=table><table>\n";
    if (!table.header.empty()) html += "<thead>" + row_of(table.header, "th", table.rows.size()) + "</thead>\n";
    for (std::size_t number = 0; const auto& row : table.rows) html += row_of(row, "td", number++);
    return html + "</table></div>\n";
}

std::string html_section(const Section& section) {
    std::string html;
    for (const std::string& line : section.lines) html += "<p>" + html_escaped(line) + "</p>\n";
    std::string charts;
    for (const Chart& chart : section.charts) charts += chart.html;
    if (!charts.empty()) html += "<div class=charts>\n" + charts + "</div>\n";
    for (const Table& table : section.tables) {
        if (table.rows.empty()) continue;
        if (section.folded) {
            html += fmt::format("<details><summary>{}</summary>\n{}</details>\n", html_escaped(table.title),
                                html_table(table));
        } else {
            const bool titled = !table.title.empty() && table.title != section.title;
            html += (titled ? "<h3>" + html_escaped(table.title) + "</h3>\n" : "") + html_table(table);
        }
    }
    return html.empty() ? "" : "<h2>" + html_escaped(section.title) + "</h2>\n" + html;
}

}  // namespace

std::string html_escaped(std::string_view text) {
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

std::string page_html(const Page& page) {
    std::string html = page_head + fmt::format("<title>{0}</title>\n<h1>{0}</h1>\n", html_escaped(page.title));
    html += fmt::format("<div class=\"verdict {}\"><b>{}</b><ul>\n", html_escaped(page.tone),
                        html_escaped(page.headline));
    for (const std::string& reason : page.reasons) html += "<li>" + html_escaped(reason) + "</li>\n";
    html += "</ul></div>\n";
    for (const Section& section : page.sections) html += html_section(section);
    return html + "</html>\n";
}

}  // namespace assay::report
