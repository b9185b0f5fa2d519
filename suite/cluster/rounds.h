#pragma once

#include "suite/cluster/host_requests.h"
#include "suite/cluster/recovery.h"

namespace assay::suite {

// Runs a campaign's rounds of pairs on real hosts.
Fabric run_rounds(const Settings& settings, const Plan& plan, const GroupRun& run, HostRequests& requests,
                  const std::set<std::string>& hosts);

// Runs `collective` among the hosts of each switch, or in groups of eight, all at once. A group that is twice
// found slower than the others of its size is recorded in `fabric`.
void compare_groups(const Job& collective, const RunJobs& run, Fabric& fabric);

// For `assay plan`: what a campaign takes on a healthy fabric. `between` are the steps that follow it.
std::vector<Step> campaign_steps(const Settings& settings, const PlannedRun& planned,
                                 const std::vector<Step>& between);

}  // namespace assay::suite
