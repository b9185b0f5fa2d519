#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// Passes the job's ports, traffic class and service level to UCX and NCCL, unless the user has set those
// variables. Also raises the soft memlock limit to the hard limit.
void prepare_for_rdma(const RdmaUse& rdma);

}  // namespace assay::suite
