#pragma once

#include "report/base/error.h"
#include "report/record/report.h"

namespace assay::report {

// These depend on nothing but the report, so anyone can work them out again.
Verdict judge(const Report& report);
std::vector<Assessment> assess(const Report& report);
// Sets its `expectations` and its `verdict`.
void apply_verdict(Report& report);
// For a run that did not monitor its CPUs: marks its results as disturbed if system.jitter found the CPUs busy.
// Returns whether it marked them.
bool mark_if_disturbed(Report& report);

// The most severe finding decides.
Result result_of(const std::vector<Finding>& findings);
ExitCode exit_code(Result result);

}  // namespace assay::report
