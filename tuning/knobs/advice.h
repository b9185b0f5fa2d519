#pragma once

#include "report/record/tuning.h"
#include "tuning/host/root.h"

namespace assay::tuning {

// What costs performance here, and only firmware or a kernel parameter can change.
std::vector<Advice> advise(const Root& root, const Machine& machine);

}  // namespace assay::tuning
