#pragma once

#include "tuning/host/root.h"

namespace assay::tuning {

// What cgroups (version 1 or 2) and free memory leave to this process.
struct Limits {
    std::optional<double> cpus;
    std::optional<std::int64_t> memory_bytes;
};

Limits read_limits(const Root& root);

}  // namespace assay::tuning
