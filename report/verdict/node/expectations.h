#pragma once

#include <set>

#include "report/record/report.h"

// Like the verdict, these depend on nothing but the report.
namespace assay::report {

inline constexpr std::size_t most_retests = 2;

// Each result that a baseline could be for, with its value as the mark.
std::vector<Baseline> results_as_baselines(const Report& report);
// Those with a slow or doubtful figure that another measurement could settle.
std::set<std::string> probes_to_retest(const Report& report);

}  // namespace assay::report
