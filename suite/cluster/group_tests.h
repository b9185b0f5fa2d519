#pragma once

#include "suite/cluster/group.h"
#include "suite/run/progress.h"
#include "suite/run/supervisor/supervisor.h"

namespace assay::suite {

// What the steps between hosts work with. Results go to `group`; each host's changes and counters, to its own
// report.
struct GroupRun {
    Supervisor& supervisor;
    Progress& progress;
    HostReports& reports;
    Report& group;
};

bool any_emulated(const HostReports& reports);
std::map<std::string, const Inventory*> inventories_of(const HostReports& reports,
                                                       const std::set<std::string>& hosts);

// Runs the steps between these hosts: as delivered, then again if tuning has changed anything.
void measure_between(const Settings& settings, const PlannedRun& planned, const GroupRun& run,
                     const std::set<std::string>& hosts);

}  // namespace assay::suite
