#include "report/render/fleet_page.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/render/bmc_page.h"
#include "report/render/cabling_page.h"
#include "report/render/chart.h"
#include "report/render/scale_section.h"
#include "report/render/soak_section.h"
#include "report/render/ticket_sheets.h"

namespace assay::report {
namespace {

std::vector<std::string> finding_row(const std::string& node, const Finding& finding) {
    return {node,
            std::string(name_of(finding.severity)),
            finding.rule,
            finding.part.value_or(finding.subject),
            finding.message,
            finding.remedy};
}

Table findings_table(const FleetReport& fleet, const std::string& title, Severity severity) {
    Table table{title, {"node", "severity", "rule", "part", "evidence", "remedy"}, {}};
    const auto add = [&](const std::string& node, const std::vector<Finding>& findings) {
        for (const Finding& finding : findings) {
            if (finding.severity == severity) table.rows.push_back(finding_row(node, finding));
        }
    };
    add("", fleet.verdict.findings);
    for (const FleetNode& node : fleet.nodes) add(node.name, node.findings);
    return table;
}

// What stands in the way of acceptance, and is on no ticket.
Table untreated_findings(const FleetReport& fleet) {
    std::set<std::string> on_tickets;
    for (const Ticket& ticket : fleet.tickets) {
        for (const Finding& finding : ticket.findings) on_tickets.insert(ticket.node + "\n" + finding.message);
    }
    Table table{"Also to be resolved", {"node", "severity", "rule", "part", "evidence", "remedy"}, {}};
    // A mistake in the plan or in the order gives every node the same finding, and they share one row.
    struct SharedRow {
        std::size_t number;
        std::vector<std::string> nodes;
    };
    std::map<std::vector<std::string>, SharedRow> shared;
    const auto add_row = [&](const std::string& node, const Finding& finding) {
        if (!node.empty() && finding.subject == whole_node) {
            const std::vector key{std::string(name_of(finding.severity)), finding.rule, finding.message,
                                  finding.remedy};
            SharedRow& row = shared.try_emplace(key, SharedRow{table.rows.size(), {}}).first->second;
            row.nodes.push_back(node);
            if (row.nodes.size() > 1) return;
        }
        table.rows.push_back(finding_row(node, finding));
    };
    const auto add = [&](const std::string& node, const std::vector<Finding>& findings) {
        for (const Finding& finding : findings) {
            // A rejected node is left out of the tests between nodes, until it is repaired.
            const bool is_expected = findings.front().severity == Severity::reject && !node.empty() &&
                                     (finding.rule == "not-paired" || finding.rule == "not-soaked");
            if (finding.severity != Severity::warning && !is_expected &&
                !on_tickets.contains(node + "\n" + finding.message))
                add_row(node, finding);
        }
    };
    add("", fleet.verdict.findings);
    for (const FleetNode& node : fleet.nodes) add(node.name, node.findings);
    for (const auto& [key, row] : shared) {
        if (row.nodes.size() == 1) continue;
        // With spaces, so that a long list can wrap.
        table.rows[row.number][0] = replace_all(slurm_host_list(row.nodes), ",", ", ");
        table.rows[row.number][3] = counted(row.nodes.size(), "node");
    }
    return table;
}

// Each node has a symbol as well as a colour.
Chart node_grid(const FleetReport& fleet) {
    const std::array looks{std::pair{"?", "#fff3cd"}, std::pair{"&#10007;", "#f8c9c9"},
                           std::pair{"&#10003;", "#d7f0d7"}};
    std::string html =
        R"(<figure data-chart="nodes" style="grid-column:1/-1;max-width:none"><figcaption>&#10003; accept, &#10007; reject, ? incomplete</figcaption>)"
        R"(<div style="display:flex;flex-wrap:wrap;gap:3px;font-size:12px;color:#111;print-color-adjust:exact">)";
    for (const FleetNode& node : fleet.nodes) {
        const auto& [sign, colour] = looks.at(static_cast<std::size_t>(node.result));
        html += fmt::format(R"(<span style="padding:2px 6px;background:{}" title="{}">{} {}</span>)", colour,
                            html_escaped(node.findings.empty() ? "" : node.findings.front().message), sign,
                            html_escaped(node.name));
    }
    return {html + "</div></figure>\n"};
}

Chart distribution(const Spread& spread) {
    if (spread.high <= spread.low) return {};
    // Identical nodes differ by a few percent, which an axis that starts at zero would hide.
    const auto percent = [&](double value) { return 100 * (value / spread.median - 1); };
    const double width =
        (percent(spread.high) - percent(spread.low)) / static_cast<double>(spread.counts.size());
    Line line{.points = {{percent(spread.low), 0}}};
    for (double edge = percent(spread.low); const int count : spread.counts) {
        line.points.push_back({edge, static_cast<double>(count)});
        line.points.push_back({edge += width, static_cast<double>(count)});
    }
    line.points.push_back({percent(spread.high), 0});
    return line_chart("distribution", spread.figure + " on " + spread.kind,
                      axis_in("Difference from the median of " + scaled(spread.median, spread.unit), "%"),
                      count_axis("Count"), {line});
}

// A large fleet is drawn in blocks of neighbours, each with its worst pair.
Chart pair_map(const Fabric& fabric) {
    constexpr std::size_t most = 16;
    const std::size_t block = (fabric.hosts.size() + most - 1) / most;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < fabric.hosts.size(); i += block)
        names.push_back(fabric.hosts[i].name + (block > 1 ? "+" : ""));
    std::map<std::pair<int, int>, double> best_of_pair;
    for (const PairTest& test : fabric.tests) {
        double share = 1;
        for (std::size_t rail = 0; rail < std::min(test.rates.size(), fabric.rails.size()); ++rail) {
            if (fabric.rails[rail].reference > 0)
                share = std::min(share, test.rates[rail] / fabric.rails[rail].reference);
        }
        double& best = best_of_pair[std::minmax(test.a, test.b)];
        best = std::max(best, share);
    }
    std::map<std::pair<std::size_t, std::size_t>, double> worst;
    for (const auto& [pair, share] : best_of_pair) {
        double& cell = worst.try_emplace({pair.first / block, pair.second / block}, share).first->second;
        cell = std::min(cell, share);
    }
    std::vector<HeatCell> cells;
    for (const auto& [place, share] : worst) {
        cells.push_back({names.at(place.first), names.at(place.second), share});
        if (place.first != place.second)
            cells.push_back({names.at(place.second), names.at(place.first), share});
    }
    return heat_map(
        "pairs",
        block > 1 ? fmt::format("The slowest pair between blocks of {} nodes", block)
                  : "Each pair's slowest rail",
        {"Share of a healthy port's rate", [](double share) { return fmt::format("{:.0f} %", 100 * share); }},
        names, cells);
}

}  // namespace

std::vector<std::string> nodes_with(const FleetReport& fleet, Result result) {
    std::vector<std::string> names;
    for (const FleetNode& node : fleet.nodes) {
        if (node.result == result) names.push_back(node.name);
    }
    return names;
}

std::string slurm_host_list(const std::vector<std::string>& names) {
    // Grouped by the text before the trailing digits, and by the number of those digits.
    std::map<std::pair<std::string, std::size_t>, std::set<std::int64_t>> families;
    for (const std::string& given : names) {
        const std::string name = file_safe(given);  // The list is meant for a command line.
        const std::size_t digits =
            std::min<std::size_t>(name.size() - (name.find_last_not_of("0123456789") + 1), 15);
        families[{name.substr(0, name.size() - digits), digits}].insert(
            parse_number<std::int64_t>(name.substr(name.size() - digits)).value_or(0));
    }
    std::vector<std::string> items;
    for (const auto& [family, numbers] : families) {
        const auto& [prefix, width] = family;
        std::vector<std::string> runs;
        for (auto first = numbers.begin(); width > 0 && first != numbers.end(); ++first) {
            const std::int64_t low = *first;
            while (numbers.contains(*first + 1)) ++first;
            runs.push_back(fmt::format(fmt::runtime(low == *first ? "{0:0{2}}" : "{0:0{2}}-{1:0{2}}"), low,
                                       *first, width));
        }
        items.push_back(numbers.size() > 1 ? prefix + "[" + join(runs, ",") + "]" : prefix + join(runs, ""));
    }
    return join(items, ",");
}

Table fleet_warnings(const FleetReport& fleet) {
    Table table{"Warnings", {"rule", "nodes", "for example"}, {}};
    for (const Finding& finding : fleet.verdict.findings) {
        if (finding.severity == Severity::warning) table.rows.push_back({finding.rule, "", finding.message});
    }
    std::map<std::string, std::pair<std::vector<std::string>, std::string>> by_rule;
    for (const FleetNode& node : fleet.nodes) {
        for (const Finding& finding : node.findings) {
            if (finding.severity != Severity::warning) continue;
            by_rule.try_emplace(finding.rule, std::vector<std::string>(), finding.message)
                .first->second.first.push_back(node.name);
        }
    }
    for (const auto& [rule, found] : by_rule)
        table.rows.push_back({rule, shorten(slurm_host_list(found.first), 60), found.second});
    return table;
}

Page fleet_page(const FleetReport& fleet) {
    const std::string result(name_of(fleet.verdict.result));
    Page page{.title = "Assay fleet report", .tone = result, .data = ticket_sheet(fleet)};
    page.headline =
        fmt::format("Verdict: {}. Of {}, {} accepted, {} rejected, {} incomplete", result,
                    counted(fleet.nodes.size(), "node"), nodes_with(fleet, Result::accept).size(),
                    nodes_with(fleet, Result::reject).size(), nodes_with(fleet, Result::incomplete).size());
    page.reasons = {fleet.verdict.scope};
    for (const Result kind : {Result::reject, Result::incomplete}) {
        const std::string list = slurm_host_list(nodes_with(fleet, kind));
        if (!list.empty())
            page.reasons.push_back((kind == Result::reject ? "Rejected: " : "Incomplete: ") + list);
    }
    for (const Price& cost : fleet.rejected_cost)
        page.reasons.push_back(
            fmt::format("The rejected nodes cost {:.2f} {} an hour.", cost.per_hour, cost.currency));

    page.sections.push_back({.title = "Nodes",
                             .charts = {node_grid(fleet)},
                             .tables = {ticket_table(fleet), untreated_findings(fleet)}});
    page.sections.push_back({.title = "Warnings",
                             .tables = {findings_table(fleet, "Warnings", Severity::warning)},
                             .folded = true});
    Section spreads{
        .title = "Identical nodes",
        .tables = {{"Spread", {"Result", "Kind of node", "Lowest", "Median", "Highest", "Deviation"}, {}}},
        .folded = true};
    for (const Spread& spread : fleet.spreads) {
        spreads.charts.push_back(distribution(spread));
        spreads.tables[0].rows.push_back({spread.figure, spread.kind, scaled(spread.low, spread.unit),
                                          scaled(spread.median, spread.unit), scaled(spread.high, spread.unit),
                                          fmt::format("{:.1f}%", 100 * spread.deviation)});
    }
    page.sections.push_back(spreads);
    page.sections.push_back(scale_section(fleet.scales));
    page.sections.push_back(cabling_section(fleet.cabling, hosts_in_scope(fleet)));
    if (fleet.soak) page.sections.push_back(soak_section(*fleet.soak));
    if (fleet.fabric && !fleet.fabric->tests.empty()) {
        Table rails{"Rails", {"Rail", "Rate of a healthy port", "Pass mark"}, {}};
        for (const FabricRail& rail : fleet.fabric->rails)
            rails.rows.push_back({rail.name, scaled(rail.reference, Unit::bytes_per_second),
                                  scaled(rail.pass_mark, Unit::bytes_per_second)});
        page.sections.push_back({.title = "Pairs", .charts = {pair_map(*fleet.fabric)}, .tables = {rails}});
    }
    add_bmc_section(page, fleet);
    return page;
}

}  // namespace assay::report
