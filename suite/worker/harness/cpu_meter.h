#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// A load is CPU-bound if it uses more than this fraction of the CPUs available to it.
inline constexpr double saturated_cpu_share = 0.9;

// The fraction of the given CPUs that this process has used since construction, including the kernel's
// interrupt work on them. Other processes do not count: a busy neighbour must not excuse a slow link.
class CpuMeter {
public:
    explicit CpuMeter(std::vector<Cpu> cpus);
    double share() const;

private:
    struct Seconds {
        double wall = 0, own = 0, interrupts = 0, idle = 0;
    };
    Seconds read() const;

    std::vector<Cpu> cpus_;
    Seconds start_;
};

}  // namespace assay::suite
