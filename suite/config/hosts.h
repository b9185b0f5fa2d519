#pragma once

#include <string>
#include <vector>

#include "suite/layer.h"

// Each adds to `hosts` those not yet in it, and throws InputError.
namespace assay::suite {

// Names, and Slurm's ranges: "login,gpu[001-064,100]".
void add_hosts(std::vector<std::string>& hosts, const std::string& list);
// Open MPI's form: a name at the start of each line. Slots and comments are ignored.
void add_hosts_from_file(std::vector<std::string>& hosts, const std::string& file);
// In the batch script of a job with several nodes, if no host was named: the job's nodes.
void add_slurm_hosts(std::vector<std::string>& hosts);

}  // namespace assay::suite
