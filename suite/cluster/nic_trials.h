#pragma once

#include "suite/cluster/host_requests.h"

// Trials of NIC settings, which only traffic between hosts can score.
namespace assay::suite {

// For `assay plan`: one for each trial.
std::vector<Step> nic_trial_steps(const Settings& settings, const PlannedRun& planned);

// Tries each on a few of `hosts`, and applies a winner to all. What stays in force is added to `in_force`.
void run_nic_trials(const Settings& settings, const PlannedRun& planned, const GroupRun& run,
                    HostRequests& requests, const std::set<std::string>& hosts,
                    std::vector<HostTuning>& in_force);

}  // namespace assay::suite
