#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/render/render.h"
#include "report/render/sections.h"

namespace assay::report {
namespace {

constexpr std::size_t columns = 80;
using SummaryLines = std::vector<std::string>;

// The first line starts with the label; the others hang under its text.
void add_wrapped(SummaryLines& lines, std::string_view label, const std::string& text, std::size_t most) {
    const std::string indent(9, ' ');
    SummaryLines wrapped{fmt::format("{:<9}", label)};
    for (const std::string& word : split(printable(text), " ")) {
        if (wrapped.back().size() + word.size() > columns && wrapped.size() < most) wrapped.push_back(indent);
        wrapped.back() += word + " ";
    }
    for (const std::string& line : wrapped) lines.push_back(line.substr(0, line.size() - 1));
}

bool is_worse(const Measurement& m, const Measurement& other) {
    return m.better == Better::higher ? m.value < other.value : m.value > other.value;
}

// One row for each headline figure: the whole node's where there is one, else its worst part's.
std::vector<ResultRow> headline_rows(const Report& report) {
    std::vector<ResultRow> rows;
    for (const ResultRow& row : result_rows(report)) {
        const Measurement& m = row.latest();
        if (!m.headline && (row.delivered == nullptr || !row.delivered->headline)) continue;
        const auto same = std::ranges::find_if(rows, [&](const ResultRow& other) {
            return other.latest().probe == m.probe && other.latest().metric == m.metric;
        });
        if (same == rows.end()) {
            rows.push_back(row);
        } else if (m.subject == whole_node ||
                   (same->latest().subject != whole_node && is_worse(m, same->latest()))) {
            *same = row;
        }
    }
    return rows;
}

SummaryLines result_lines(const Report& report) {
    const Phase phase = report.final_phase();
    const bool tuned = phase == Phase::tuned;
    Table table{"", {"", "Delivered", tuned ? "Tuned" : "95%", ""}, {}};
    for (const ResultRow& row : headline_rows(report)) {
        const Measurement& m = row.latest();
        SummaryLines notes = mark_names(m.marks);
        if (m.noisy && notes.empty()) notes.emplace_back("noisy");
        if (const std::string share = shown_expectation(report, m, phase); !share.empty())
            notes.push_back(share);
        if (m.subject != whole_node) notes.push_back(m.subject);
        table.rows.push_back({m.probe + " " + m.metric, shown_value(row.delivered),
                              tuned ? shown_value(row.tuned) : shown_interval(m), join(notes, ", ")});
    }
    return split(as_text(table), "\n");
}

std::string tuning_text(const Report& report) {
    std::set<std::string> kept;
    std::set<std::string> dropped;
    for (const Change& change : report.tuning) {
        if (change.knob == "acs-redirect") continue;  // The image's own, and no tuning.
        if (change.took_effect()) (change.kept ? kept : dropped).insert(change.knob);
    }
    // A group's changes are in its hosts' reports.
    if (!report.members.empty() && report.final_phase() == Phase::tuned)
        return report.run.tune + ": each host's report lists what was kept";
    std::string text = fmt::format("{}: kept {}", report.run.tune,
                                   kept.empty() ? "nothing" : join({kept.begin(), kept.end()}, ", "));
    if (!dropped.empty()) text += "; tried and undid " + join({dropped.begin(), dropped.end()}, ", ");
    return text;
}

std::string cost_text(const Report& report) {
    if (report.cost.empty()) return "none: add --price PER_HOUR (in the image, assay.price=PER_HOUR)";
    SummaryLines parts;
    std::set<std::string> units;
    for (const Cost& cost : report.cost) {
        const auto slash = cost.unit.find('/');
        if (!units.insert(cost.unit).second) continue;
        parts.push_back(significant(cost.value, 3) +
                        (slash == std::string::npos ? " for this run" : " per " + cost.unit.substr(slash + 1)));
    }
    const Cost& first = report.cost.front();
    SummaryLines basis = mark_names(first.marks);
    basis.insert(basis.begin(), std::string(name_of(report.final_phase())));
    return fmt::format("at {} {} an hour ({}): {}", first.price.per_hour, first.price.currency,
                       join(basis, ", "), join(parts, ", "));
}

SummaryLines closing_lines(const Report& report) {
    SummaryLines lines;
    if (report.run.tune != "none") add_wrapped(lines, "Tuning", tuning_text(report), 1);
    SummaryLines disproved;
    for (const Assessment& assessment : report.assessment) {
        if (assessment.answer == Answer::no) disproved.push_back(assessment.claim);
    }
    if (!disproved.empty()) add_wrapped(lines, "Not so", join(disproved, ", "), 1);
    add_wrapped(lines, "Cost", cost_text(report), 2);
    const std::array words{"INCOMPLETE", "REJECT", "ACCEPT"};
    add_wrapped(
        lines, "Verdict",
        fmt::format("{}: {}", words.at(static_cast<std::size_t>(report.verdict.result)), report.verdict.scope),
        3);
    return lines;
}

}  // namespace

std::string render_summary(const Report& report) {
    const Inventory& inventory = report.inventory;
    SummaryLines lines;
    if (!report.verdict.caveats.empty()) add_wrapped(lines, "Note", join(report.verdict.caveats, " "), 2);
    add_wrapped(lines, "Node",
                fmt::format("{} ({}), {}", report.node.name, describe_platform(report.node.platform),
                            inventory.cpu.model.value_or("unknown CPU")),
                1);
    if (report.run.imported.empty()) {
        add_wrapped(lines, "",
                    fmt::format("{}, {}, {}", describe_cpus(inventory.cpu),
                                counted(inventory.numa_nodes.size(), "NUMA node"),
                                scaled_bytes(inventory.memory_bytes)),
                    1);
    }

    // Findings matter more than figures, so the figures give way to the first few.
    const std::vector<Finding>& findings = report.verdict.findings;
    const SummaryLines closing = closing_lines(report);
    SummaryLines figures = result_lines(report);
    const std::size_t room = summary_lines - lines.size() - closing.size();
    figures.resize(std::min(figures.size(), room - std::min<std::size_t>(findings.size(), 3)));
    lines.insert(lines.end(), figures.begin(), figures.end());
    lines.insert(lines.end(), closing.begin(), closing.end());

    for (std::size_t i = 0; i < findings.size(); ++i) {
        const std::size_t left = findings.size() - i;
        if (left > 1 && lines.size() + 1 == summary_lines) {
            lines.push_back(fmt::format("  and {} more findings: see 'assay show --all'", left));
            break;
        }
        const Finding& f = findings[i];
        const std::string subject = f.subject == whole_node ? "" : f.subject + ": ";
        const bool spare_line = lines.size() + left < summary_lines;
        add_wrapped(lines, fmt::format("  {} ", name_of(f.severity)), subject + f.message, spare_line ? 2 : 1);
    }
    std::string text;
    for (const std::string& line : lines) text += shorten(line, columns) + "\n";
    return text;
}

}  // namespace assay::report
