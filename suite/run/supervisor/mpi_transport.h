#pragma once

#include <functional>

#include "suite/worker/protocol/job.h"

// Debian's Open MPI ships with UCX and libfabric switched off, so by default it runs over TCP.
namespace assay::suite {

// What `ompi_info --parsable --all` says of the Open MPI that this mpirun belongs to. It is asked once.
const std::string& open_mpi_info(const std::string& mpirun);

// mpirun's options: UCX on InfiniBand and RoCE, libfabric on EFA, and none where the user or the site has
// chosen. A job that does not measure MPI uses TCP, so that a broken rail cannot take its ranks down.
std::vector<std::string> transport_options(const Job& job, const std::function<std::string()>& info);

}  // namespace assay::suite
