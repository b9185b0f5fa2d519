#pragma once

#include "suite/plan/schedule.h"

namespace assay::suite {

// What a GPU probe needs and the machine does not have, if anything: "two GPUs".
MaybeText gpus_lack(const Probe& probe, const Selection& selection);

// Where GPUs are independent, each gets a copy of `job`, so that one that hangs or crashes costs only itself.
Step gpu_step(const Probe& probe, Job job, const Selection& selection);

// The load that a trial of GPU settings is scored by, in the time that `trial` has.
std::vector<Job> gpu_trial(Job trial, const Selection& selection);

}  // namespace assay::suite
