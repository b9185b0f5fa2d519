#pragma once

#include <set>

#include "report/record/report.h"

// Like the verdict, these depend on nothing but the report.
namespace assay::report {

inline constexpr std::size_t most_retests = 2;

// Each result that can have a baseline, with its measured value as the pass mark.
std::vector<Baseline> results_as_baselines(const Report& report);
// The probes with a slow or inconclusive result that another measurement could decide.
std::set<std::string> probes_to_retest(const Report& report);

}  // namespace assay::report
