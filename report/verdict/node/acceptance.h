#pragma once

#include "report/verdict/node/comparison.h"

// The rules that check a node against its baselines, its order, its own identical parts and its error counters.
namespace assay::report {

// Applies all the checks below, then fills in `part` of every finding. Call it after the other rules.
void check_acceptance(const Report& report, const Comparisons& comparisons, Findings& findings);
// The part of the verdict's scope that says what the results were checked against.
std::string describe_checks(const Report& report, const Comparisons& comparisons);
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
