#pragma once

#include "report/record/gpu.h"
#include "tuning/knobs/knobs.h"

namespace assay::tuning {

std::vector<Knob> gpu_knobs();
// If a run leaves some GPUs out, appends "@UUID,UUID" to the values of GPU settings, so that they apply only to
// the GPUs in the run.
void restrict_to_gpus(const std::vector<Gpu>& gpus, std::vector<Setting>& settings);

// The controls "gpu:UUID:NAME", where NAME is persistence, clocks or power-limit. A captured machine has none.
std::optional<std::string> read_gpu_control(const Root& root, const std::string& name);
std::error_code write_gpu_control(const Root& root, const std::string& name, const std::string& value);

}  // namespace assay::tuning
