#pragma once

#include "suite/plan/schedule.h"
#include "tuning/journal/tuner.h"

// Binds NICs to DPDK for one step, and then returns them to their drivers.
namespace assay::suite {

bool binds_nics(const Step& step);
// An unknown name is passed on unchanged, so that the binding step reports it.
std::vector<std::string> pci_addresses(const std::vector<std::string>& nics, const Inventory& inventory);
// Returns the job's results as skipped, unless `changes` show that every NIC was bound. `host` is empty for
// this machine.
std::vector<Measurement> skipped_unless_bound(const Job& job, const std::vector<Change>& changes,
                                              const std::string& host);

// Binds this machine's NICs to DPDK, calls `run` with the job, and restores their drivers. `held` is the run's
// tuner, if it has one.
std::vector<Measurement> run_with_bound_nics(Job job, const Inventory& inventory, Tuner* held,
                                             std::vector<Change>& changes,
                                             const std::function<std::vector<Measurement>(const Job&)>& run);

}  // namespace assay::suite
