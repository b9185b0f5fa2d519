#pragma once

#include "report/record/application.h"
#include "report/record/measurement.h"

namespace assay::report {

// The readers that a job can name: gromacs, lammps, openfoam, megatron-lm, torchtitan, vllm, llama-bench, hpcg,
// stream, ior, gpu-burn and dcgmi.
std::vector<std::string> job_readers();

struct JobRun {
    std::string job;     // Its name in the plan.
    std::string reader;  // One of `job_readers`.
    int hosts = 1;
};

// The results of a job, from what its runs printed, in the form that `report/record/application.h` describes.
// Each has its params, details, value and interval, and at least one sample from each run. Only IOR's can have
// a mark, and the caller sets the phase. It may add params, if it adds them to all.
//
// Bad output throws nothing. A run that failed, was cut off or printed no result adds a "rate" with that
// outcome, a cause and a reason. HPCG and gpu-burn count "FLOP", and STREAM and IOR "bytes". dcgmi has no rate,
// but a result named "passed" for each of its tests. Throws InputError for an unknown reader.
std::vector<Measurement> read_job_output(const JobRun& run, const std::vector<std::string>& outputs);

}  // namespace assay::report
