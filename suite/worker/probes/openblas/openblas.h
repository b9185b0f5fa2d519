#pragma once

#include "suite/worker/harness/bench.h"

namespace assay::suite {

// Sets OpenBLAS to one thread, with kernels that match the CPU's vector width. It may restart this worker, so
// call it first in a probe.
void prepare_openblas(const Bench& bench);
Scalars openblas_details();

}  // namespace assay::suite
