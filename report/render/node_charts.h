#pragma once

#include "report/record/report.h"
#include "report/render/page.h"

// The charts of one report. Each takes all results of the right shape, and knows no probe by name.
namespace assay::report {

std::vector<Chart> expectation_charts(const Report& report);
std::vector<Chart> tuning_charts(const Report& report);
// Results at three sizes or more.
std::vector<Chart> sweep_charts(const Report& report);
// Results between pairs of NUMA nodes, cores, GPUs or hosts.
std::vector<Chart> pair_charts(const Report& report);
std::vector<Chart> topology_charts(const Report& report);
std::vector<Chart> series_charts(const Report& report);

}  // namespace assay::report
