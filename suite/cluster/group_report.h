#pragma once

#include "suite/cluster/group.h"

namespace assay::suite {

// Gives each host's report the results of its links, judges it, and puts it, signed, into `files` under
// nodes/HOST/. Then judges the group.
void finish_group_report(Report& group, HostReports hosts, const Settings& settings, const Key& key,
                         Files& files);

}  // namespace assay::suite
