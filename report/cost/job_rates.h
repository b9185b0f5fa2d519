#pragma once

#include "report/record/application.h"
#include "report/record/report.h"

namespace assay::report {

// One measured rate of a job, in the form that `report/record/application.h` describes. It points into the
// report, which must outlive it.
struct JobRate {
    const Measurement* rate = nullptr;  // Units of work a second, on all of `hosts`. Its marks are not checked.
    std::string job;                    // For a job without a name, its program.
    std::string unit;
    std::optional<int> hosts;  // Nothing for an imported log that does not say.
    // The params without `hosts`. Rates are of the same work only if these are equal.
    Scalars work;
    MaybeText unstated;  // See `job_detail::unstated`.
    // In seconds, where the job served requests.
    std::optional<double> ttft, ttft_p99, tpot, tpot_p99;
};

// The rates of the report's jobs in its final phase. It also works on the reports that `Gathered` keeps.
std::vector<JobRate> job_rates(const Report& report);

// How many hosts a job's result ran on. Nothing for an imported log that does not say.
std::optional<int> hosts_of_job(const Measurement& m, const Report& report);

// For people: "26.3 ns/day" or "61.0 tokens/s". Nothing unless the probe and metric are those of a job's rate.
MaybeText shown_job_rate(std::string_view probe, std::string_view metric, const Scalars& params, double value);

}  // namespace assay::report
