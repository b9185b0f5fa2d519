#pragma once

#include "report/record/tuning.h"
#include "tuning/host/root.h"

namespace assay::tuning {

// Settings that cost performance on this machine, and that only firmware or a kernel parameter can change.
std::vector<Advice> advise(const Root& root, const Machine& machine);

}  // namespace assay::tuning
