#pragma once

#include "report/record/report.h"

// The rules behind a verdict. Each adds what it finds.
namespace assay::report {

using Findings = std::vector<Finding>;

// Did everything run that should have?
void check_coverage(const Report& report, Findings& findings);
// Is there an accelerator that nothing can test, or was this copy abridged?
void check_left_out(const Report& report, Findings& findings);
// What do the figures say?
void check_results(const Report& report, Findings& findings);
// Did the hosts of a group pass, and did they talk over the fabric that they have?
void check_network(const Report& report, Findings& findings);
// What did a campaign of pairs find?
void check_fabric(const Report& report, Findings& findings);
Finding fabric_finding(const FabricFault& fault);
// Did tuning take, and was it undone?
void check_tuning(const Report& report, Findings& findings);

// Unmarked; or disturbed, where the disturbance is the very thing that it measures.
bool tells_of_neighbours(const Measurement& m);

// What to do about a figure that is missing.
const char* remedy_for(const Measurement& m);
std::vector<std::string> unmeasured_disks(const Report& report);

// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& items);

}  // namespace assay::report
