#pragma once

#include <cstdint>
#include <string>

#include "report/base/fields.h"
#include "suite/layer.h"

namespace assay::suite {

// The settings that probes read, as `bench.job().options`. Each member has the name of its setting, and reaches
// every job on every host.
struct ProbeOptions {
    std::optional<std::int64_t> burn_memory;  // In bytes.
    std::string fabric_provider;
    std::string nccl_plugin;
    std::optional<double> soak_rate;  // For each link and direction, in B/s.
    std::string python;
    ASSAY_FIELDS(burn_memory, fabric_provider, nccl_plugin, soak_rate, python)
};
static_assert(lists_every_member<ProbeOptions>, "Add the new member to ASSAY_FIELDS.");

}  // namespace assay::suite
