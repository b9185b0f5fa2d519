#pragma once

#include "suite/plan/schedule.h"
#include "tuning/journal/tuner.h"

// The NICs that a DPDK step borrows from their drivers.
namespace assay::suite {

bool borrows_nics(const Step& step);
// A name that the machine lacks stays as it is, for the loan to refuse.
std::vector<std::string> pci_addresses(const std::vector<std::string>& nics, const Inventory& inventory);
// The job's figures as skipped, unless `changes` show that every NIC was lent. `host` is empty if it is this
// one.
std::vector<Measurement> refused_loan(const Job& job, const std::vector<Change>& changes,
                                      const std::string& host);

// Lends this machine's NICs, has `run` do the job, and takes them back. `held` is the run's tuner, if it has
// one.
std::vector<Measurement> run_on_loan(Job job, const Inventory& inventory, Tuner* held,
                                     std::vector<Change>& changes,
                                     const std::function<std::vector<Measurement>(const Job&)>& run);

}  // namespace assay::suite
