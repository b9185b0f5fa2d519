#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// A load that takes more than this share of all the CPUs that it may use is limited by them.
inline constexpr double saturated_cpu_share = 0.9;

// How much of some CPUs this process has used since the meter was made, the kernel's interrupt work on them
// included. Other processes do not count: a busy neighbour must not excuse a slow link.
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
