// Checks that every planned result has a record. The supervisor ensures this during a run, but a report may
// have come from elsewhere.
#include <fmt/core.h>

#include <set>

#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// For each subject of one probe, the metrics that have a record of any outcome.
using MetricsBySubject = std::map<std::string, std::set<std::string>>;

Finding gap(const std::string& subject, const std::string& what) {
    return {"not-measured", Severity::incomplete, subject, what, "Run again, and let the run finish."};
}

void check_job(const PlannedResults& owed, const MetricsBySubject& records, Findings& findings) {
    std::vector<std::string> missing;
    for (const std::string& metric : owed.metrics) {
        const auto has_it = [&](const auto& record) {
            return record.second.contains(metric) && (!owed.subject || record.first == owed.subject);
        };
        if (std::ranges::none_of(records, has_it)) missing.push_back(metric);
    }
    if (missing.empty()) return;
    findings.push_back(gap(owed.subject.value_or(whole_node),
                           fmt::format("{} has no record of {}", owed.probe, some_of(missing))));
}

// The kind of a part that a probe treats like all others of that kind. Empty for any other subject.
std::string kind_of_subject(const Report& report, const std::string& subject) {
    if (Subject(subject).is(SubjectKind::core) || Subject(subject).is(SubjectKind::package))
        return std::string(name_of(Subject(subject).kind()));
    if (find_gpu(report, subject) != nullptr) return "gpu";
    return find_port(report, subject) != nullptr ? "port" : "";
}

void check_records_of_peers(const Report& report, const std::string& probe, const MetricsBySubject& records,
                            Findings& findings) {
    MetricsBySubject of_kind;
    for (const auto& [subject, metrics] : records)
        of_kind[kind_of_subject(report, subject)].insert(metrics.begin(), metrics.end());
    for (const auto& [subject, metrics] : records) {
        const std::string kind = kind_of_subject(report, subject);
        if (kind.empty() || metrics == of_kind[kind]) continue;
        findings.push_back(gap(
            subject, probe + " is missing results for this part that it has for other parts of the same kind"));
    }
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.uuid && !gpu.left_out && !of_kind["gpu"].empty() && !records.contains(*gpu.uuid) &&
            !records.contains(gpu.address))
            findings.push_back(gap(*gpu.uuid, probe + " has no record of this GPU"));
    }
}

// The whole-node results of cpu.flops have no peers whose records would reveal a gap, so they are checked here.
void check_whole_cpu(const Report& report, const MetricsBySubject& records, Findings& findings) {
    const auto whole = records.find(whole_node);
    int cores = 0;
    bool complete = whole != records.end();
    for (const auto& [subject, metrics] : records) {
        if (Subject(subject).is(SubjectKind::core)) ++cores;
        complete = complete && std::ranges::includes(whole->second, metrics);
    }
    // Tuning can take the only allowed thread of a core offline.
    const bool same_cores =
        report.final_phase() == Phase::delivered || report.run.threads_used == report.run.threads_online;
    if (!complete || (same_cores && cores < report.run.cores_used))
        findings.push_back(
            gap(whole_node, "cpu.flops is missing results for the whole node or for some of its cores"));
}

}  // namespace

void check_planned_results(const Report& report, Findings& findings) {
    std::map<std::string, MetricsBySubject> records;
    std::set<std::string> failed_probes;  // These have a finding already.
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        if (m.phase != phase) continue;
        records[m.probe][m.subject].insert(m.metric);
        const bool excused = m.outcome == Outcome::skipped && m.cause == Cause::not_applicable;
        if (!m.measured() && m.cause != Cause::not_applicable) failed_probes.insert(m.probe);
        if (!m.measured() && m.cause == Cause::not_applicable && !excused)
            findings.push_back(gap(m.subject, fmt::format("{} {} has no value", m.probe, m.metric)));
    }
    std::set<std::string> checked_probes;
    for (const PlannedResults& owed : report.run.owed) {
        if (failed_probes.contains(owed.probe) || !records.contains(owed.probe)) continue;
        check_job(owed, records.at(owed.probe), findings);
        const auto kept = std::ranges::count_if(
            report.measurements, [&](const Measurement& m) { return m.phase == phase && owed.covers(m); });
        if (kept < owed.records) {
            findings.push_back(gap(owed.subject.value_or(whole_node),
                                   fmt::format("{} produced {} results, but the report has only {}", owed.probe,
                                               owed.records, kept)));
        }
        if (!checked_probes.insert(owed.probe).second) continue;
        check_records_of_peers(report, owed.probe, records.at(owed.probe), findings);
        if (owed.probe == probes::cpu_flops) check_whole_cpu(report, records.at(owed.probe), findings);
    }
}

}  // namespace assay::report
