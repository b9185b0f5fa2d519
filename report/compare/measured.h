#pragma once

#include "report/compare/gather.h"

// What the cost models take from reports. Each throws InputError, and adds a note that says what it took.
namespace assay::report {

// The work of one GPU in `report` divided by that of one in `reference`. `result` is "PROBE METRIC". The
// default is the user's own job, or else GEMM.
double measured_speed(const VerifiedReport& report, const VerifiedReport& reference, const std::string& result,
                      std::vector<std::string>& notes);
// The time of the user's own job. `work` describes the job of earlier calls, and this must be the same one.
double measured_job_hours(const VerifiedReport& report, std::string& work, std::vector<std::string>& notes);
// What one GPU drew under its heaviest sustained load.
double measured_gpu_watts(const VerifiedReport& report, std::vector<std::string>& notes);

}  // namespace assay::report
