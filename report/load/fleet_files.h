#pragma once

#include "report/record/fleet.h"
#include "report/sign/folder.h"

// A fleet's report, and the waivers of its findings. These throw InputError.
namespace assay::report {

FleetReport parse_fleet_report(std::string_view text, const std::string& source);
std::string fleet_report_json(const FleetReport& fleet);

struct LoadedFleet {
    FleetReport report;
    Verification verification;
};
// As it was signed. Check `verification` before relying on it.
LoadedFleet load_fleet_report(const fs::path& folder);

// One line of a file of waivers.
std::string sign_waiver(const WaiverTerms& terms, const Key& key);
std::vector<Waiver> parse_waivers(std::string_view text, const std::string& source);

}  // namespace assay::report
