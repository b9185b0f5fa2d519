#pragma once

#include <set>

#include "report/verdict/fleet/outliers.h"

namespace assay::report {

// A finding's message, without what it says about other nodes, which changes from round to round.
std::string own_evidence(const Finding& finding);
bool is_same_finding(const Finding& a, const Finding& b);

// A waiver accepts a known fault. It cannot stand in for evidence that is missing or cannot be trusted.
bool can_be_waived(const Finding& finding);

struct WaiverPolicy {
    std::set<std::string> signers;  // Fingerprints.
    std::set<std::string> reports;  // The digests of the fleet's reports.
    std::string today;
};

// Makes a warning of each finding that a valid waiver covers, and warns of the other waivers. Sets their
// states.
void apply_waivers(std::vector<Waiver>& waivers, const WaiverPolicy& policy, FindingsByNode& findings);

}  // namespace assay::report
