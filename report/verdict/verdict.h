#pragma once

#include "report/record/error.h"
#include "report/record/report.h"

namespace assay {

// Both depend on nothing but the report, so anyone can work them out again.
Verdict judge(const Report& report);
std::vector<Assessment> assess(const Report& report);

ExitCode exit_code(Result result);

}  // namespace assay
