#pragma once

#include "report/verdict/node/rules.h"

// The verdict on a report that `assay import` made.
namespace assay::report {

std::string imported_scope(const Report& report);
// Call it after the other rules, because it replaces some of their remedies. Does nothing to a measured report.
void check_imported(const Report& report, Findings& findings);

}  // namespace assay::report
