#include "suite/run/retest.h"

#include "report/verdict/node/expectations.h"

namespace assay::suite {

std::vector<PlannedResults> planned_results(const std::vector<Step>& steps) {
    std::vector<PlannedResults> owed;
    for (const Step& step : steps) {
        for (const Job& job : step.jobs) {
            const bool names_its_subject =
                !job.disks.empty() || (job.gpus.size() == 1 && job.subject == job.gpus.front());
            owed.push_back({job.probe, names_its_subject ? MaybeText(job.subject) : std::nullopt, job.metrics});
        }
    }
    return owed;
}

void count_planned_results(Report& report) {
    const Phase phase = report.final_phase();
    for (PlannedResults& owed : report.run.owed)
        owed.records = std::ranges::count_if(
            report.measurements, [&](const Measurement& m) { return m.phase == phase && owed.covers(m); });
}

void retest(Report& report, const std::vector<Step>& steps,
            const std::function<std::vector<Measurement>(const Step&)>& run) {
    const Phase phase = report.final_phase();
    for (std::size_t round = 0; round < most_retests; ++round) {
        const std::set<std::string> probes = probes_to_retest(report);
        for (const Step& step : steps) {
            if (!probes.contains(step.probe)) continue;
            for (Measurement& m : run(step)) {
                m.phase = phase;
                // A failure in a retest counts like any other.
                if (m.cause != Cause::not_applicable)
                    (m.measured() ? report.retests : report.measurements).push_back(m);
            }
        }
    }
}

}  // namespace assay::suite
