#pragma once

#include "report/record/report.h"
#include "suite/layer.h"
#include "tuning/host/nvml.h"

namespace assay::suite {

// Adds what NVML says to the GPUs of this machine. Each of NVIDIA's then has a UUID, or a problem.
void describe_gpus(Inventory& inventory, double seconds = nvml_timeout);

// The GPUs that a run has used, each with no more than it takes to find it again.
std::vector<Gpu> gpus_used_by(const Report& report);
// Their health, as it is now.
std::vector<GpuCheck> check_gpus_again(const std::vector<Gpu>& gpus, double seconds);

}  // namespace assay::suite
