#pragma once

#include <cstdint>
#include <vector>

#include "report/base/fields.h"
#include "suite/layer.h"

namespace assay::suite {

// One hardware thread. Numbers are the kernel's, so they need not be dense or start at 0.
struct Cpu {
    int id = 0;
    int core = 0;  // The lowest CPU number in its core.
    int package = 0;
    int numa = 0;  // The nearest node that has memory.
    int kind = 0;  // Differs between the core types of a hybrid CPU.
    ASSAY_FIELDS(id, core, package, numa, kind)
};

// What this process may use of the machine.
struct Resources {
    std::vector<Cpu> cpus;
    std::vector<int> memory_nodes;
    std::int64_t memory_bytes = 0;
    std::int64_t core_cache_bytes = 0;   // The largest cache that one core sees.
    std::int64_t total_cache_bytes = 0;  // The total L2 and L3 cache of all `cpus`.
    std::optional<double> cpu_quota;     // In CPUs; set only where it is less than the allowed set.
    bool emulated = false;
    ASSAY_FIELDS(cpus, memory_nodes, memory_bytes, core_cache_bytes, total_cache_bytes, cpu_quota, emulated)
};

// The first thread of each core.
std::vector<Cpu> one_per_core(const std::vector<Cpu>& cpus);

}  // namespace assay::suite
