#pragma once

#include "report/record/report.h"
#include "suite/layer.h"
#include "tuning/host/nvml.h"

namespace assay::suite {

// Adds NVML's data to this machine's GPUs. Each NVIDIA GPU then has a UUID, or a problem.
void describe_gpus(Inventory& inventory, double seconds = nvml_timeout);

// The GPUs that a run has used, with only the fields that identify them.
std::vector<Gpu> gpus_used_by(const Report& report);
// Reads the current health of those GPUs.
std::vector<GpuCheck> check_gpus_again(const std::vector<Gpu>& gpus, double seconds);

}  // namespace assay::suite
