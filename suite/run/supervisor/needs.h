#pragma once

#include <optional>
#include <string>

#include "suite/layer.h"

namespace assay::suite {

struct MissingSoftware {
    std::string what;
    std::string remedy;
};

// The software without which that worker cannot run on this machine. It starts no probe.
std::optional<MissingSoftware> missing_software_of(const std::string& worker);

}  // namespace assay::suite
