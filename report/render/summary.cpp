#include <fmt/core.h>

#include <set>
#include <utility>

#include "report/base/text.h"
#include "report/record/application.h"
#include "report/render/render.h"
#include "report/render/sections.h"
#include "report/verdict/node/soak.h"

namespace assay::report {
namespace {

constexpr std::size_t summary_columns = 80;
using SummaryLines = std::vector<std::string>;

// The first line starts with the label, and the others are indented to match. Text beyond `max_lines` is cut.
SummaryLines labelled_lines(std::string_view label, const std::string& text, std::size_t max_lines) {
    constexpr std::size_t indent = 9;
    SummaryLines lines = lines_within(printable(text), summary_columns - indent);
    if (lines.size() > max_lines) {
        lines[max_lines - 1] += " " + lines[max_lines];
        lines.resize(max_lines);
    }
    for (std::string& line : lines) line = fmt::format("{:<{}}{}", std::exchange(label, ""), indent, line);
    return lines;
}

void append_lines(SummaryLines& lines, const SummaryLines& more) {
    lines.insert(lines.end(), more.begin(), more.end());
}

bool is_worse(const Measurement& m, const Measurement& other) {
    return m.better == Better::higher ? m.value < other.value : m.value > other.value;
}

// One row for each headline result: that of the whole node if there is one, or else of its worst part.
std::vector<ResultRow> headline_rows(const Report& report) {
    std::vector<ResultRow> rows;
    for (const ResultRow& row : result_rows(report)) {
        const Measurement& m = row.latest();
        if (!m.headline && (row.delivered == nullptr || !row.delivered->headline)) continue;
        const auto same = std::ranges::find_if(rows, [&](const ResultRow& other) {
            return other.latest().probe == m.probe && other.latest().metric == m.metric &&
                   (!m.params.contains(job_param::job) || other.latest().params == m.params);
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

// Leaves out the last rows if there are more than `max_lines` lines.
SummaryLines result_lines(const Report& report, std::size_t max_lines) {
    const Phase phase = report.final_phase();
    const bool tuned = phase == Phase::tuned;
    Table table{"", {"Result", "Delivered", tuned ? "Tuned" : "95% CI", "Margin, notes"}, {}};
    for (const ResultRow& row : headline_rows(report)) {
        const Measurement& m = row.latest();
        SummaryLines notes = mark_names(m.marks);
        if (m.noisy && notes.empty()) notes.emplace_back("noisy");
        if (const std::string share = shown_expectation(report, m, phase); !share.empty())
            notes.insert(notes.begin(), share);
        if (m.subject != whole_node) notes.push_back(short_subject(m.subject, report));
        const bool is_named_job = m.params.contains(job_param::job);
        if (is_named_job && number_in(m.params, job_param::hosts) > 1)
            notes.push_back(to_text(m.params.at(job_param::hosts)) + " hosts");
        const std::string name = is_named_job ? "job " + to_text(m.params.at(job_param::job)) : m.probe;
        table.rows.push_back({name + " " + m.metric, shown_value(row.delivered),
                              tuned ? shown_value(row.tuned) : shown_interval(m), join(notes, ", ")});
    }
    table.rows.resize(std::min(table.rows.size(), max_lines));
    for (;; table.rows.pop_back()) {
        SummaryLines lines = split(as_text(table, summary_columns), "\n");
        if (lines.size() <= max_lines) return lines;
    }
}

std::string tuning_text(const Report& report) {
    std::set<std::string> kept;
    std::set<std::string> dropped;
    for (const Change& change : report.tuning) {
        if (change.knob == "acs-redirect") continue;  // The image sets this itself, so it is not tuning.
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
    if (report.cost.empty()) return "Not known: add --price PER_HOUR (in the image, assay.price=PER_HOUR)";
    SummaryLines parts;
    std::set<std::string> units;
    for (const Cost& cost : report.cost) {
        const auto slash = cost.unit.find('/');
        if (cost.metric == "per-pflop-peak" && units.contains(cost.price.currency + "/PFLOP")) continue;
        if (!units.insert(cost.unit).second) continue;
        parts.push_back(significant(cost.value, 3) +
                        (slash == std::string::npos ? " for this run" : " per " + cost.unit.substr(slash + 1)));
        if (const auto first_token = number_in(cost.latency, job_metric::ttft_p99))
            parts.back() += fmt::format(" (p99 TTFT {})", scaled(*first_token, Unit::seconds));
    }
    const Cost& first = report.cost.front();
    SummaryLines basis = mark_names(first.marks);
    basis.insert(basis.begin(), std::string(name_of(report.final_phase())));
    return fmt::format("At {} {} an hour ({}): {}", first.price.per_hour, first.price.currency,
                       join(basis, ", "), join(parts, ", "));
}

// What it means that a claim about the machine is false.
std::string observation_of(const Assessment& assessment, const Processor& cpu) {
    const std::map<std::string, const char*> sentences{
        {"dedicated-cpus", "The host takes CPU time from this machine (steal time)."},
        {"pinned-cpus", "The vCPUs appear to move between physical cores."},
        {"whole-cores", cpu.threads == 2 ? "These 2 vCPUs behave like two threads of one core."
                                         : "Some vCPUs behave like two threads of one core."},
        {"numa-as-advertised", "Memory latency does not match the advertised NUMA layout."},
        {"independent-halves", "Load on one half of the CPUs slows the other half down."}};
    const auto sentence = sentences.find(assessment.claim);
    return sentence == sentences.end() ? assessment.evidence : sentence->second;
}

SummaryLines opening_lines(const Report& report) {
    const Inventory& inventory = report.inventory;
    SummaryLines lines;
    if (!report.verdict.caveats.empty()) lines = labelled_lines("Note", join(report.verdict.caveats, " "), 3);
    std::string node = fmt::format("{} ({}), {}", report.node.name, describe_platform(report.node.platform),
                                   inventory.cpu.model.value_or("unknown CPU"));
    if (report.run.imported.empty())
        node += fmt::format(", {}, {}, {}", describe_cpus(inventory.cpu),
                            counted(inventory.numa_nodes.size(), "NUMA node"),
                            scaled_bytes(inventory.memory_bytes));
    append_lines(lines, labelled_lines("Node", node, 3));
    return lines;
}

SummaryLines closing_lines(const Report& report) {
    SummaryLines lines;
    if (report.run.tune != "none") lines = labelled_lines("Tuning", tuning_text(report), 2);
    SummaryLines observations;
    for (const Assessment& assessment : report.assessment) {
        if (assessment.answer == Answer::no)
            observations.push_back(observation_of(assessment, report.inventory.cpu));
    }
    if (!observations.empty()) append_lines(lines, labelled_lines("Observed", join(observations, " "), 3));
    if (report.soak) append_lines(lines, labelled_lines("Soak", describe_goodput(*report.soak), 2));
    append_lines(lines, labelled_lines("Cost", cost_text(report), 2));
    const std::array words{"INCOMPLETE", "REJECT", "ACCEPT"};
    const char* result = words.at(static_cast<std::size_t>(report.verdict.result));
    append_lines(lines, labelled_lines("Verdict", fmt::format("{}: {}", result, report.verdict.scope), 5));
    return lines;
}

SummaryLines finding_lines(const Finding& finding) {
    return labelled_lines(
        "Finding", fmt::format("{} [{}] {}", name_of(finding.severity), finding.rule, finding_text(finding)),
        4);
}

// The first finding, and up to two more that decide the verdict, take priority over the results.
std::size_t lines_reserved_for(const std::vector<Finding>& findings) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(findings.size(), 3); ++i) {
        if (i == 0 || findings[i].severity != Severity::warning) count += finding_lines(findings[i]).size();
    }
    return count;
}

std::string where_to_read_more(std::size_t findings, std::size_t shown) {
    if (shown < findings)
        return counted(findings - shown, "more finding") + ": see 'assay show --all' and 'assay explain RULE'";
    return findings == 0 ? "'assay show --all' for all results"
                         : "'assay show --all' for all results, 'assay explain RULE' for a finding";
}

}  // namespace

std::string render_summary(const Report& report) {
    constexpr std::size_t body_lines = summary_lines - 1;  // The last line says where to read more.
    const std::vector<Finding>& findings = report.verdict.findings;
    SummaryLines lines = opening_lines(report);
    const SummaryLines closing = closing_lines(report);
    const std::size_t used = lines.size() + closing.size() + lines_reserved_for(findings);
    append_lines(lines, result_lines(report, body_lines - std::min(used, body_lines)));
    append_lines(lines, closing);

    std::size_t shown = 0;
    for (; shown < findings.size(); ++shown) {
        const SummaryLines finding = finding_lines(findings[shown]);
        if (lines.size() + finding.size() > body_lines) break;
        append_lines(lines, finding);
    }
    append_lines(lines, labelled_lines("More", where_to_read_more(findings.size(), shown), 1));
    std::string text;
    for (const std::string& line : lines) text += shorten(line, summary_columns) + "\n";
    return text;
}

}  // namespace assay::report
