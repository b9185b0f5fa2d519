#pragma once

#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {

// Fills in the health of a GPU, and its problem if it has fallen off the bus.
void read_health(nvmlDevice_t device, Gpu& gpu);

}  // namespace assay::suite
