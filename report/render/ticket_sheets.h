#pragma once

#include "report/record/fleet.h"
#include "report/render/table.h"

// A fleet's faulty parts and its assets, for the vendor and for spreadsheets.
namespace assay::report {

// Both have a row for each ticket. The table is for a page, and the sheet has every column.
Table ticket_table(const FleetReport& fleet);
Table ticket_sheet(const FleetReport& fleet);
std::string tickets_text(const FleetReport& fleet, const std::vector<Ticket>& tickets);
// A sheet of repairs with a row for each ticket, to be filled in.
Table repairs_to_do(const FleetReport& fleet);
Table asset_sheet(const FleetReport& fleet);

// "rack R4, unit 12"
std::string location_of(const FleetNode& node);

}  // namespace assay::report
