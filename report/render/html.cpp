#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/cabling_page.h"
#include "report/render/node_charts.h"
#include "report/render/render.h"
#include "report/render/scale_section.h"
#include "report/render/sections.h"
#include "report/render/soak_section.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

Table headline_table(const Report& report) {
    const bool tuned = report.final_phase() == Phase::tuned;
    Table table{"", {"Result", "Delivered"}, {}};
    if (tuned) table.header.emplace_back("Tuned");
    table.header.insert(table.header.end(), {"95% interval", "Subject", "Parameters", "Marks"});
    for (const ResultRow& row : result_rows(report)) {
        const Measurement& m = row.latest();
        if (!m.headline) continue;
        std::vector<std::string> cells{m.probe + " " + m.metric, shown_value(row.delivered)};
        if (tuned) cells.push_back(shown_value(row.tuned));
        cells.insert(cells.end(),
                     {shown_interval(m), m.subject, to_text(m.params), join(mark_names(m.marks), ", ")});
        table.rows.push_back(cells);
    }
    return table;
}

// The scope, and the first few findings that decide the result. All of them follow in a table.
std::vector<std::string> reasons_for(const Verdict& verdict) {
    std::vector<std::string> reasons = verdict.caveats;
    for (const Finding& f : verdict.findings) {
        if (f.severity != Severity::warning && reasons.size() < verdict.caveats.size() + 3)
            reasons.push_back(finding_text(f));
    }
    reasons.push_back(verdict.scope);
    reasons.emplace_back("This page alone proves nothing. Check its report folder with 'assay verify'.");
    return reasons;
}

// A group's inventory holds only the totals of its hosts.
std::vector<Table> equipment_tables(const Report& report) {
    const Inventory& inventory = report.inventory;
    if (report.members.empty()) return machine_tables({report.node, inventory});
    return {{"All hosts together",
             {},
             {{"Platform", describe_platform(report.node.platform)},
              {"CPU", inventory.cpu.model.value_or("-")},
              {"Layout", describe_cpus(inventory.cpu)},
              {"Memory", scaled_bytes(inventory.memory_bytes)}}}};
}

}  // namespace

std::string render_html(const Report& report) {
    constexpr std::array words{"INCOMPLETE", "REJECT", "ACCEPT"};
    Page page{.title = "Assay report: " + report.node.name,
              .headline = words.at(static_cast<std::size_t>(report.verdict.result)),
              .reasons = reasons_for(report.verdict),
              .tone = std::string(name_of(report.verdict.result))};
    const std::vector<Table> overview = overview_tables(report);
    page.sections = {{.title = overview.front().title, .tables = {overview.front()}},
                     {.title = "Pass marks",
                      .charts = expectation_charts(report),
                      .tables = {pass_mark_table(report)},
                      .folded = true},
                     {.title = "Before and after tuning", .charts = tuning_charts(report)},
                     {.title = "Headline results", .tables = {headline_table(report)}},
                     scale_section(scale_curves(report)),
                     {.title = "Size sweeps", .charts = sweep_charts(report)},
                     {.title = "Between parts", .charts = pair_charts(report)},
                     {.title = "Topology", .charts = topology_charts(report)},
                     cabling_section(report.cabling, hosts_in_scope(report)),
                     {.title = "Ports", .tables = {port_table(report.health)}},
                     {.title = "During the burn-in", .charts = series_charts(report)}};
    if (report.soak) page.sections.insert(page.sections.begin() + 1, soak_section(*report.soak));
    for (auto table = overview.begin() + 1; table != overview.end(); ++table)
        page.sections.push_back({.title = table->title, .tables = {*table}});
    page.sections.push_back({.title = "All results", .tables = result_tables(report), .folded = true});
    Table files{"Imported files", {"File", "Tool", "SHA-256"}, {}};
    for (const ImportedFile& file : report.run.imported)
        files.rows.push_back({file.file, file.tool, file.sha256});
    for (const Table& table : files.rows.empty() ? equipment_tables(report) : std::vector{files})
        page.sections.push_back({.title = table.title, .tables = {table}});
    return page_html(page);
}

}  // namespace assay::report
