#pragma once

#include "suite/plan/schedule.h"

namespace assay::suite {

// What a GPU probe needs and the machine does not have, if anything: "two GPUs".
MaybeText unmet_gpu_need(const Probe& probe, const Selection& selection);

// Where GPUs are independent, each gets a copy of `job`, so that a hang or crash loses only that GPU's results.
Step gpu_step(const Probe& probe, Job job, const Selection& selection);

// The jobs that score a trial of GPU settings. They use the time budget of `trial`.
std::vector<Job> gpu_trial(Job trial, const Selection& selection);

}  // namespace assay::suite
