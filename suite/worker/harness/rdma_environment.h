#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// Tells UCX and NCCL the job's ports, traffic class and service level, where the user has not. Also lets this
// process lock all the memory that it may.
void prepare_for_rdma(const RdmaUse& rdma);

}  // namespace assay::suite
