#pragma once

#include <set>

#include "suite/worker/protocol/job.h"
#include "tuning/host/nvml.h"

namespace assay::suite {

// Samples the GPUs' telemetry while jobs use them, and keeps later jobs off a GPU that hung.
class GpuWatch {
public:
    // Returns the jobs without their hung GPUs, and adds a record of each of those to `results`.
    std::vector<Job> begin(const std::vector<Job>& jobs, std::vector<Measurement>& results);
    // Puts temperature, power and clock beside each GPU's results.
    void end(std::vector<Measurement>& results);
    // Moves what has been sampled into `telemetry`, which keeps one entry for each GPU, probe and phase.
    void move_telemetry_to(std::vector<GpuTelemetry>& telemetry, Phase phase);

private:
    std::vector<GpuTelemetry> next_summary(double seconds);

    std::set<std::string> hung_;
    std::set<std::string> watched_;
    std::map<std::string, std::string> probes_;  // Of the jobs under way, by GPU.
    std::optional<NvmlSession> sampler_;
    bool sampler_failed_ = false;
    std::vector<GpuTelemetry> sampled_;
};

}  // namespace assay::suite
