#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/cost/job_rates.h"
#include "report/render/sections.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

std::string notes_on(const Measurement& m) {
    std::vector<std::string> notes = mark_names(m.marks);
    if (m.noisy) notes.emplace_back("noisy");
    if (m.reason) notes.push_back(*m.reason);
    if (const auto& h = m.histogram) {
        notes.push_back(fmt::format("p50 {}, p99 {}, p99.9 {}, max {}", scaled(h->p50, Unit::seconds),
                                    scaled(h->p99, Unit::seconds), scaled(h->p999, Unit::seconds),
                                    scaled(h->max, Unit::seconds)));
    }
    if (!m.details.empty()) notes.push_back(to_text(m.details));
    return join(notes, "; ");
}

}  // namespace

std::vector<ResultRow> result_rows(const Report& report) {
    std::vector<ResultRow> rows;
    std::map<std::tuple<std::string, std::string, std::string, Scalars>, std::size_t> places;
    for (const Measurement& m : report.measurements) {
        const auto place = places.try_emplace({m.probe, m.metric, m.subject, m.params}, rows.size()).first;
        const auto slot = m.phase == Phase::tuned ? &ResultRow::tuned : &ResultRow::delivered;
        // A second record of one result, such as a failure after a value, gets a row of its own.
        if (place->second < rows.size() && rows[place->second].*slot != nullptr) place->second = rows.size();
        if (place->second == rows.size()) rows.emplace_back();
        rows[place->second].*slot = &m;
    }
    return rows;
}

std::string shown_value(const Measurement* m) {
    if (m == nullptr) return "-";
    if (!m->measured()) return std::string(name_of(m->outcome));
    const double value = m->value.value_or(0);
    return shown_job_rate(m->probe, m->metric, m->params, value).value_or(scaled(value, m->unit));
}

std::string shown_interval(const Measurement& m) {
    if (!m.interval || !m.value) return {};
    const double reach = std::max(m.interval->high - *m.value, *m.value - m.interval->low);
    if (m.unit == Unit::ratio) return fmt::format("+-{:.2f} points", 100 * reach);
    return fmt::format("+-{:.1f}%", 100 * reach / std::abs(*m.value));
}

std::vector<std::string> mark_names(const std::vector<Mark>& marks) {
    std::vector<std::string> words;
    words.reserve(marks.size());
    for (const Mark mark : marks) words.emplace_back(name_of(mark));
    return words;
}

std::string short_subject(const std::string& subject, const Report& report) {
    const auto gpu = std::ranges::find(report.inventory.gpus, subject, &Gpu::subject);
    if (gpu != report.inventory.gpus.end()) return fmt::format("GPU {}", gpu - report.inventory.gpus.begin());
    const Disk* disk = find_disk(report, subject);
    return disk == nullptr ? subject : "disk " + disk->name;
}

std::string finding_subject(const Finding& finding) {
    if (!finding.part || finding.subject == whole_node) return finding.subject;
    const bool part_says_all = finding.subject.starts_with("GPU-") || contains(*finding.part, finding.subject);
    return part_says_all ? *finding.part : fmt::format("{} ({})", finding.subject, *finding.part);
}

std::string finding_text(const Finding& finding) {
    return (finding.subject == whole_node ? "" : finding_subject(finding) + ": ") + finding.message;
}

// The hardware's pass mark comes first in the report if it is known, then the order's.
std::string shown_expectation(const Report& report, const Measurement& m, Phase final_phase) {
    std::string text;
    if (m.phase != final_phase || !m.measured()) return text;
    for (const Expectation& expectation : report.expectations) {
        if (!expectation.is_about(m)) continue;
        if (expectation.margin && expectation.source != FindingSource::siblings)
            return fmt::format("{:+.0f}% ({} mark)", std::floor(*expectation.margin),
                               expectation.coarse                           ? "coarse"
                               : expectation.source == FindingSource::order ? "order's"
                                                                            : "pass");
        if (!expectation.expected) text = "no baseline";
        if (expectation.percent && text.empty())
            text = fmt::format("{:.0f}% of {}", std::floor(*expectation.percent), name_of(expectation.source));
    }
    return text;
}

Table pass_mark_table(const Report& report) {
    Table table{"Pass marks", {"Result", "Part", "Value", "Pass mark", "Margin", "Source"}, {}};
    const Phase phase = report.final_phase();
    for (const Expectation& e : report.expectations) {
        if (!e.pass_mark || e.source == FindingSource::siblings) continue;
        const auto m = std::ranges::find_if(
            report.measurements, [&](const Measurement& one) { return one.phase == phase && e.is_about(one); });
        if (m == report.measurements.end()) continue;
        table.rows.push_back({trim(join({e.probe, e.metric, to_text(e.params)}, " ")), e.subject,
                              shown_value(&*m), scaled(*e.pass_mark, m->unit),
                              fmt::format("{:+.0f}%", std::floor(e.margin.value_or(0))),
                              (e.coarse ? "coarse: " : "") + e.basis});
    }
    return table;
}

std::vector<Table> result_tables(const Report& report) {
    const Phase phase = report.final_phase();
    const bool tuned = phase == Phase::tuned;
    std::vector<Table> tables;
    for (const ResultRow& row : result_rows(report)) {
        const Measurement& m = row.latest();
        auto table = std::ranges::find(tables, m.probe, &Table::title);
        if (table == tables.end()) {
            table = tables.insert(table, {m.probe, {"Metric", "Subject", "Parameters", "Delivered"}, {}});
            if (tuned) table->header.emplace_back("Tuned");
            table->header.insert(table->header.end(), {"95% interval", "Margin", "Notes"});
        }
        std::vector<std::string> cells{m.metric, m.subject, to_text(m.params), shown_value(row.delivered)};
        if (tuned) cells.push_back(shown_value(row.tuned));
        cells.insert(cells.end(), {shown_interval(m), shown_expectation(report, m, phase), notes_on(m)});
        table->rows.push_back(std::move(cells));
    }
    return tables;
}

}  // namespace assay::report
