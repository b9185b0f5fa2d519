#pragma once

#include "report/record/fleet.h"

namespace assay::report {

// Gives each node its BMC's record, by the node's name, and finds drift in firmware and BIOS settings among
// identical nodes. All its findings are warnings: healthy servers' BMCs often hold something Critical.
void judge_bmcs(FleetReport& fleet, const std::map<std::string, BmcRecord>& records);

}  // namespace assay::report
