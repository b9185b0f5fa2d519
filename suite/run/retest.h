#pragma once

#include <functional>

#include "report/record/report.h"
#include "suite/plan/schedule.h"

namespace assay::suite {

// The results that those steps must produce, or record as missing.
std::vector<PlannedResults> planned_results(const std::vector<Step>& steps);

// Call it once the final phase is over.
void count_planned_results(Report& report);

// Has `run` repeat the steps of each probe whose results are slow, or too noisy to judge.
void retest(Report& report, const std::vector<Step>& steps,
            const std::function<std::vector<Measurement>(const Step&)>& run);

}  // namespace assay::suite
