#pragma once

#include "report/record/fleet.h"
#include "report/render/page.h"

namespace assay::report {

// For a terminal: of the sensors and the log, it shows only what is not OK.
Page bmc_page(const std::string& address, const BmcInventory& inventory);
// Adds nothing if no node has a BMC's record.
void add_bmc_section(Page& page, const FleetReport& fleet);

}  // namespace assay::report
