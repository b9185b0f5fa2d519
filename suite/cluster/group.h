#pragma once

#include "report/base/error.h"
#include "suite/run/progress.h"
#include "suite/run/run.h"
#include "suite/run/supervisor/host_messages.h"

namespace assay::suite {

using HostReports = std::map<std::string, Report>;

// The first step has each host measure itself. The others show what will run between the hosts, if they are
// like this machine. Throws InputError.
PlannedRun plan_group_run(const Settings& settings);
// The settings that every host gets for its own run, with the files that they name.
RunRequest host_run_request(const Settings& settings);
Selection group_selection(const Settings& settings, const PlannedRun& planned);
// If this machine's neighbour table is too small for every host on every network: a size that is enough.
std::optional<std::size_t> needed_neighbour_table_size(const Group& group);

// Returns the group's report. Each host's own report, signed with `key`, goes into `files` under nodes/HOST/.
// `interim` gets all the files of a report so far, during a burn-in and as soon as the run is told to stop.
Report run_group(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts, const Key& key,
                 Files& files, const std::function<void(Files)>& interim, const ProgressSink& progress);

// What mpirun starts for each rank of a job.
ExitCode serve_rank();

}  // namespace assay::suite
