#pragma once

#include "report/base/process.h"
#include "suite/run/supervisor/host_messages.h"
#include "suite/worker/protocol/job.h"

// A group job is one mpirun, which starts `assay rank` for each rank. Rank 0's messages come back on mpirun's
// standard output, and the hosts' heartbeats on its standard error.
namespace assay::suite {

// `folder` is for mpirun's own temporary files. With a `request`, the job only says which host to reach, and
// how.
Command group_command(Job job, const fs::path& folder,
                      const std::optional<HostRequest>& request = std::nullopt);
// The words that start a user's MPI program on the job's hosts, or on this machine if it has none.
std::vector<std::string> application_launcher(Job job, bool has_rank_per_core);
// What `group_command` sent to this rank. Throws InputError.
RankRequest request_from_environment();

}  // namespace assay::suite
