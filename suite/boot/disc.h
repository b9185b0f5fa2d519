#pragma once

#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

struct NamedCollector {
    std::string url, key;  // The key's fingerprint.
};

struct Discs {
    bool any = false;
    std::optional<NamedCollector> collector;  // If `assay serve` provided one of them.
};

// Reads one sector of each CD drive, and of each disk that udev knows as an ISO.
Discs read_discs(const Root& root);

}  // namespace assay::suite
