#pragma once

#include "report/base/files.h"
#include "suite/layer.h"

namespace assay::suite {

struct NamedCollector {
    std::string url, key;  // The key's fingerprint.
};

// The collector that served the ISO in this drive, if one did.
std::optional<NamedCollector> collector_on_disc(const fs::path& device);

}  // namespace assay::suite
