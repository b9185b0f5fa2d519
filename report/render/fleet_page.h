#pragma once

#include "report/record/fleet.h"
#include "report/render/page.h"

namespace assay::report {

// One row for each rule, because a terminal has no room for the warnings of every node.
Table fleet_warnings(const FleetReport& fleet);
// The page's `data` has a row for each faulty part.
Page fleet_page(const FleetReport& fleet);
std::vector<std::string> nodes_with(const FleetReport& fleet, Result result);
// "gpu[001-003,007],login"
std::string slurm_host_list(const std::vector<std::string>& names);

}  // namespace assay::report
