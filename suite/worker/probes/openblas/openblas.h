#pragma once

#include "suite/worker/harness/bench.h"

namespace assay::suite {

// One thread, and kernels as wide as the CPU's. May start this worker again, so it comes first in a probe.
void prepare_openblas(const Bench& bench);
Scalars openblas_details();

}  // namespace assay::suite
