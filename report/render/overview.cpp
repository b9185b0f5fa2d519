#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/render.h"
#include "report/render/sections.h"

namespace assay::report {
namespace {

Table finding_table(const Verdict& verdict) {
    Table table{"Findings", {"Severity", "Rule", "Subject", "Evidence", "Remedy"}, {}};
    for (const Finding& f : verdict.findings) {
        table.rows.push_back(
            {std::string(name_of(f.severity)), f.rule, finding_subject(f), f.message, f.remedy});
    }
    return table;
}

std::string shown_basis(const Cost& cost) {
    std::vector<std::string> parts{trim(cost.basis + " " + to_text(cost.params))};
    for (const auto& [metric, seconds] : cost.latency)
        parts.push_back(
            fmt::format("{} {}", metric, scaled(number_in(cost.latency, metric).value_or(0), Unit::seconds)));
    return join(parts, ", ");
}

Table cost_table(const std::vector<Cost>& costs) {
    if (costs.empty())
        return {
            "Costs", {}, {{"No price was given. Add --price PER_HOUR, or boot with assay.price=PER_HOUR."}}};
    Table table{"Costs", {"Metric", "Cost", "Price per hour", "Based on", "Phase", "Marks"}, {}};
    for (const Cost& cost : costs) {
        table.rows.push_back({cost.metric, significant(cost.value, 3) + " " + cost.unit,
                              fmt::format("{} {}", cost.price.per_hour, cost.price.currency), shown_basis(cost),
                              cost.phase ? std::string(name_of(*cost.phase)) : "",
                              join(mark_names(cost.marks), ", ")});
    }
    return table;
}

Table trial_table(const std::vector<Trial>& trials) {
    Table table{"Tuning trials", {"Trial", "Gain", "95% interval", "Pairs", "Kept", "Why"}, {}};
    for (const Trial& t : trials) {
        table.rows.push_back(
            {t.name, t.gain ? fmt::format("{:.3f}", *t.gain) : "",
             t.interval ? fmt::format("{:.3f} to {:.3f}", t.interval->low, t.interval->high) : "",
             std::to_string(t.pairs), t.kept ? "yes" : "no", t.reason});
    }
    return table;
}

Table run_table(const Run& run) {
    Table table{"Run",
                {},
                {{"Id", run.id},
                 {"Started", run.started},
                 {"Plan", run.plan},
                 {"Tuning", run.tune},
                 {"Duration", fmt::format("{:.1f} s", run.seconds)}}};
    if (run.nonce) table.rows.push_back({"Nonce", *run.nonce});
    if (run.image) table.rows.push_back({"Image", run.image->id + " " + run.image->version.value_or("")});
    for (const auto& [name, value] : run.labels) table.rows.push_back({"Label " + name, value});
    for (const auto& [name, value] : run.versions) table.rows.push_back({"Version of " + name, value});
    return table;
}

}  // namespace

// Targets with identical changes share a row, because a large node has hundreds of them.
Table change_table(const std::vector<Change>& changes) {
    Table table{"Tuning", {"Knob", "Target", "Before", "Wanted", "After", "Restored", "Outcome", "Note"}, {}};
    std::vector<std::string> previous;
    std::string first_target;
    std::size_t others = 0;
    for (const Change& c : changes) {
        const std::string trial =
            c.trial ? fmt::format("trial {}, {}. ", *c.trial, c.kept ? "kept" : "not kept") : "";
        std::vector<std::string> row{c.knob,
                                     "",
                                     c.before.value_or("-"),
                                     c.wanted,
                                     c.after.value_or("-"),
                                     c.restored.value_or("-"),
                                     std::string(name_of(c.outcome)),
                                     trim(trial + c.reason.value_or(""))};
        if (row == previous) {
            table.rows.back()[1] = fmt::format("{} and {} more", first_target, ++others);
            continue;
        }
        previous = row;
        others = 0;
        row[1] = first_target = c.target;
        table.rows.push_back(row);
    }
    return table;
}

std::vector<Table> overview_tables(const Report& report) {
    Table claims{"Is the machine what was sold?", {"Claim", "Answer", "Evidence"}, {}};
    for (const Assessment& a : report.assessment)
        claims.rows.push_back({a.claim, std::string(name_of(a.answer)), a.evidence});
    Table advice{"What only firmware or a kernel parameter can fix", {"Where", "Problem", "Remedy"}, {}};
    for (const Advice& a : report.advice) advice.rows.push_back({a.where, a.message, a.remedy});
    Table hosts{"Hosts", {"Host", "Result", "Report"}, {}};
    for (const Member& member : report.members) {
        if (member.folder) hosts.links[{hosts.rows.size(), 2}] = *member.folder + "/report.html";
        hosts.rows.push_back(
            {member.host, std::string(name_of(member.result)), member.folder.value_or("none")});
    }
    return {finding_table(report.verdict), hosts,  cost_table(report.cost), claims, trial_table(report.trials),
            change_table(report.tuning),   advice, run_table(report.run)};
}

std::string render_changes(const std::vector<Change>& changes) {
    return as_text(change_table(changes), terminal_columns);
}

std::string render_details(const Report& report) {
    std::string text = wrap(
        fmt::format("Verdict: {}. {}", name_of(report.verdict.result), printable(report.verdict.scope)), 2);
    for (const std::string& caveat : report.verdict.caveats) text += wrap(printable(caveat), 2);
    for (const auto& tables : {overview_tables(report), {pass_mark_table(report)}, result_tables(report)}) {
        for (const Table& table : tables) {
            if (!table.rows.empty()) text += "\n" + as_text(table, terminal_columns);
        }
    }
    return text;
}

}  // namespace assay::report
