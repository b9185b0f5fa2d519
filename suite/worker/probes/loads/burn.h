#pragma once

#include <sys/resource.h>

#include <random>

#include "suite/worker/harness/bench.h"

// What the burn-in loads share.
namespace assay::suite {

// A sample's length. Two seconds show a stall that a mean over minutes would hide.
inline double burn_window(const Bench& bench) { return std::clamp(bench.job().seconds / 16, 0.02, 2.0); }

// Lowers this process's priority, so that threads that feed GPUs, disks and NICs do not wait for it. Call it
// before starting threads.
inline void give_way_to_other_loads(const Bench& bench) {
    if (bench.job().crowded) setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), 10));
}

// New data in every round finds more faults than repeating the same data.
inline std::uint64_t fresh_burn_seed() {
    std::random_device device;
    return std::uint64_t{device()} << 32U | device();
}

}  // namespace assay::suite
