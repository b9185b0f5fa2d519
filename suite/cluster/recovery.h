#pragma once

#include <functional>
#include <set>

#include "suite/worker/protocol/job.h"

namespace assay::suite {

using RunJobs = std::function<std::vector<Measurement>(const std::vector<Job>&)>;
// Those of the hosts that still answer.
using FindAlive = std::function<std::set<std::string>(const std::vector<std::string>&)>;

// Runs a job between those of its hosts that are still in `hosts`. One rank's death ends a whole mpirun, so
// after that the hosts that no longer answer leave `hosts`, and the others run what they missed: each pair by
// itself, or else all together.
std::vector<Measurement> run_past_failures(Job job, std::set<std::string>& hosts, const RunJobs& run,
                                           const FindAlive& find_alive);

}  // namespace assay::suite
