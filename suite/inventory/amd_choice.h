#pragma once

#include "report/record/gpu.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

// Marks the AMD GPUs that a container, a cgroup or one of ROCm's variables keeps from this process.
void leave_out_hidden_amd_gpus(const Root& root, std::vector<Gpu>& gpus);

}  // namespace assay::suite
