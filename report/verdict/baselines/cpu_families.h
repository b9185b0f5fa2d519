#pragma once

#include "report/catalog/probes.h"
#include "report/record/machine.h"

namespace assay::report {

struct CpuFamily {
    std::string name;
    std::vector<std::string> patterns;
    int channels = 0;          // Per socket.
    int megatransfers = 0;     // The highest, with one module in a channel.
    double soldered_rate = 0;  // In place of those two: the lowest peak of a socket's LPDDR, in B/s.
    int fp64_per_cycle = 0;
    double base_hertz = 0;    // The lowest among its models.
    double loaded_clock = 0;  // The least share of its base clock that a model keeps under vector load.
};

// Null for one that cpus.toml lacks.
const CpuFamily* family_of(const Processor& cpu);

}  // namespace assay::report
