#pragma once

#include "suite/group/between.h"
#include "suite/group/errand.h"

namespace assay {

// Runs a campaign's rounds of pairs on real hosts.
Fabric run_rounds(const Settings& settings, const Plan& plan, const HostReports& reports,
                  Supervisor& supervisor, Errands& errands, Progress& progress);

// Runs `collective` within each switch's hosts, or each eight, all at once. A group that is slower than its
// like twice goes into `fabric`.
using RunJobs = std::function<std::vector<Measurement>(const std::vector<Job>&)>;
void compare_groups(const Job& collective, const RunJobs& run, Fabric& fabric);

}  // namespace assay
