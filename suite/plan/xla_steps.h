#pragma once

#include "suite/plan/schedule.h"

namespace assay::suite {

// Adds those of one host's accelerators that have no native worker, and that this run may use.
void select_xla_devices(const std::vector<Gpu>& gpus, Selection& selection);

// One job for all the devices, as a TPU's runtime gives them all to one process. They are those that have no
// native worker; failing those, NVIDIA's GPUs; and failing those too, whatever JAX finds.
Step xla_step(const Probe& probe, Job job, const Selection& selection);

}  // namespace assay::suite
