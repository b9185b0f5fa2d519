#pragma once

#include <functional>

#include "report/record/report.h"
#include "suite/plan/schedule.h"

namespace assay::suite {

// What those steps must account for.
std::vector<PlannedResults> planned_results(const std::vector<Step>& steps);

// Once the final phase is over.
void count_planned_results(Report& report);

// Has `run` repeat the steps of each probe whose figures are slow or too noisy to decide.
void retest(Report& report, const std::vector<Step>& steps,
            const std::function<std::vector<Measurement>(const Step&)>& run);

}  // namespace assay::suite
