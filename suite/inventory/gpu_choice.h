#pragma once

#include "report/record/machine.h"
#include "suite/layer.h"

namespace assay::suite {

// Marks the GPUs that are not part of this run, and the MIG slice that is, once the driver has described them.
// `names` are those of --gpus. Returns what is wrong with them.
std::vector<std::string> choose_gpus(const std::vector<std::string>& names, std::vector<Gpu>& gpus);

// Moves the accelerators that --waive names to those that are not tested.
void waive_accelerators(const std::vector<std::string>& waived, Inventory& inventory);

}  // namespace assay::suite
