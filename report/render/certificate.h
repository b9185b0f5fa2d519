#pragma once

#include "report/record/fleet.h"

// A fleet's report as its buyer and its provider read it. `signers` are fingerprints.
namespace assay::report {

// The sheet that they sign, and all that is behind it. Its links lead into `folder`.
std::string certificate_html(const FleetReport& fleet, const std::vector<std::string>& signers,
                             const std::string& folder = "");
// The same for a terminal. Without `all`, it is the sheet and what is still to be done.
std::string certificate_text(const FleetReport& fleet, const std::vector<std::string>& signers, bool all);
// The verdict, the tickets and the other findings.
std::string fleet_text(const FleetReport& fleet);

}  // namespace assay::report
