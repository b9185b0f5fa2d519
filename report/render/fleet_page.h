#pragma once

#include "report/record/fleet.h"
#include "report/render/page.h"

namespace assay::report {

// Its `data` is the reject list.
// One row for each rule, as a terminal has no room for every node's.
Table fleet_warnings(const FleetReport& fleet);
Page fleet_page(const FleetReport& fleet);
std::vector<std::string> nodes_with(const FleetReport& fleet, Result result);
// "gpu[001-003,007],login"
std::string slurm_host_list(const std::vector<std::string>& names);

}  // namespace assay::report
