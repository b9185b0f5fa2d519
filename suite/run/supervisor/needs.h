#pragma once

#include <optional>
#include <string>

#include "suite/worker/protocol/job.h"

namespace assay::suite {

struct MissingSoftware {
    std::string what;
    std::string remedy;
};

// The software without which the job's worker cannot run on this machine. It starts no probe.
std::optional<MissingSoftware> missing_software_of(const Job& job);

}  // namespace assay::suite
