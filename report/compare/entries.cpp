// Converts a measurement to a ranking entry.
#include <cmath>
#include <numeric>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/compare/drift.h"
#include "report/compare/parts.h"
#include "report/cost/job_rates.h"

namespace assay::report {
namespace {

std::string reach_of(const Measurement& m, const Report& report) {
    if (const auto hosts = number_in(m.details, "hosts"))
        return *hosts > 1 ? "between hosts" : "within one host";
    if (m.has(Mark::imported) && family_of(m.probe) == Family::nccl) return "hosts unknown";
    const bool apart = !report.members.empty() || Subject(m.subject).is(SubjectKind::pair) ||
                       m.has(Mark::imported) ||
                       (report.run.labels.contains("group-run") && m.details.contains("transport"));
    return apart ? "between hosts" : "within one host";
}

}  // namespace

Scalars size_of(const Measurement& m) {
    Scalars size = m.params;
    if (probe_named(m.probe).is_collective && m.details.contains("ranks"))
        size["ranks"] = m.details.at("ranks");
    // Another tool's job has the size that its user chose, while Assay's job fills the machine.
    const bool chosen =
        m.has(Mark::imported) && (m.probe == probes::job_lu || family_of(m.probe) == Family::fs);
    for (const char* key : {"ranks", "order"}) {
        if (chosen && m.details.contains(key)) size[key] = m.details.at(key);
    }
    return size;
}

RankingEntry entry_of(const Measurement& m, const Report& report) {
    RankingEntry entry{.value = m.value.value_or(0),
                       .interval = m.interval,
                       .drift = drift_of_one_run(m, report),
                       .marks = m.marks};
    const Run& run = report.run;
    const bool limited = run.threads_used < run.threads_online || run.cpu_quota;
    Conditions::Values conditions{
        {"method version", std::to_string(m.method)},
        {"tuning", m.phase == Phase::tuned ? run.tune
                   : run.tuned_before      ? "before the run"
                                           : "none"},
        {"CPUs", limited ? fmt::format("only {:g}", run.cpu_quota.value_or(run.threads_used)) : "all"}};
    if (crosses_network(m.probe)) conditions["reach"] = reach_of(m, report);
    entry.conditions = std::move(conditions);
    if (m.histogram) std::tie(entry.p99, entry.p999) = std::pair(m.histogram->p99, m.histogram->p999);
    if (m.samples.size() > 1) {
        const auto [least, most] = std::ranges::minmax(m.samples);
        entry.interval = m.interval.value_or(Interval{least, most});
        const auto count = static_cast<double>(m.samples.size());
        const double mean = std::accumulate(m.samples.begin(), m.samples.end(), 0.0) / count;
        double squares = 0;
        for (const double sample : m.samples) squares += (sample - mean) * (sample - mean);
        if (mean > 0) entry.spread = std::sqrt(squares / (count - 1)) / mean;
    }
    if (report.node.platform.kind == PlatformKind::emulated || m.has(Mark::emulated)) {
        entry.reason = "it is emulated";
    } else if (m.doubtful()) {
        entry.reason = fmt::format("it is marked {}", name_of(m.doubts().front()));
    } else if (probe_named(m.probe).is_collective && !m.details.contains("ranks")) {
        entry.reason = "its number of ranks is not known (import it with --ranks)";
    } else if (m.details.contains(job_detail::unstated)) {
        entry.reason =
            fmt::format("its log does not give the {} (import runs of the same work with --job NAME)",
                        to_text(m.details.at(job_detail::unstated)));
    } else if (m.probe == probes::job_command && !hosts_of_job(m, report)) {
        entry.reason = "its number of hosts is not known (import it with --hosts)";
    }
    return entry;
}

}  // namespace assay::report
