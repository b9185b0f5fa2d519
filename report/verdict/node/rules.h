#pragma once

#include "report/record/report.h"

// The rules behind a verdict. Each adds what it finds.
namespace assay::report {

using Findings = std::vector<Finding>;

inline constexpr const char* marks_are_explained = "See docs/report.md for what each mark means.";

// Did everything run that should have?
void check_coverage(const Report& report, Findings& findings);
// Is there an accelerator that nothing can test, or was this copy abridged?
void check_left_out(const Report& report, Findings& findings);
// Are the results valid, undisturbed and precise enough?
void check_results(const Report& report, Findings& findings);
// Did the hosts of a group pass, and did they use their fastest fabric?
void check_network(const Report& report, Findings& findings);
// What did the pairwise fabric tests find?
void check_fabric(const Report& report, Findings& findings);
Finding fabric_finding(const FabricFault& fault);
// Did tuning take effect, and was it undone?
void check_tuning(const Report& report, Findings& findings);

// True for an unmarked result. Also true for a disturbed system.jitter result, since that probe measures the
// disturbance itself.
bool can_show_contention(const Measurement& m);

// What to do about a result that is missing.
const char* remedy_for(const Measurement& m);
std::vector<std::string> unmeasured_disks(const Report& report);

// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& items);

}  // namespace assay::report
