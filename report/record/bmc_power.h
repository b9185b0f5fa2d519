#pragma once

#include "report/record/bmc.h"

namespace assay::report {

// Adds one reading to the mean of its stage. `label` is what the node was doing, such as "burn-in, 2 h done".
void add_power_sample(NodeBmc& bmc, const std::string& label, double watts);
// The part of that label which does not change during a stage.
inline std::string power_stage_of(const std::string& label) { return label.substr(0, label.find(',')); }
// The burn-in, or else the stage with the highest mean. Null if the node's power was never read.
const StagePower* heaviest_stage(const NodeBmc& bmc);

}  // namespace assay::report
