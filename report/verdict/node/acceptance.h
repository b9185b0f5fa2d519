#pragma once

#include "report/verdict/node/comparison.h"

// The rules that hold a node against its hardware, its order, its own like parts and its error counters.
namespace assay::report {

// Applies all that follow, and names the part of every finding. So it comes last.
void check_acceptance(const Report& report, const Comparisons& comparisons, Findings& findings);
// For the verdict's scope.
std::string judged_against(const Report& report, const Comparisons& comparisons);
std::vector<std::string> caveats_of(const Report& report, const Comparisons& comparisons);

void check_planned_results(const Report& report, Findings& findings);
void check_expectations(const Report& report, const Comparisons& comparisons, Findings& findings);
void check_evidence(const Report& report, const Comparisons& comparisons, Findings& findings);
void check_order(const Report& report, Findings& findings);
void check_health_sources(const Report& report, Findings& findings);
void check_gauges(const Report& report, Findings& findings);
void check_logged_events(const Report& report, Findings& findings);
void check_pcie(const Report& report, Findings& findings);
void check_port_rates(const Report& report, Findings& findings);
void check_memory_layout(const Report& report, Findings& findings);
void check_burn_in(const Report& report, Findings& findings);

}  // namespace assay::report
