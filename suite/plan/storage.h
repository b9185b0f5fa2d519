#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

struct StorageRequest {
    std::vector<std::string> scratch;      // Folders.
    std::vector<std::string> read_disks;   // Serials, or "all".
    std::vector<std::string> write_disks;  // Serials.
    std::string shared;
    std::vector<std::string> default_scratch;  // If nothing is named, the first usable one is measured.
};

struct Unusable {
    std::string subject;
    Cause cause;
    std::string reason;
    bool misnamed = false;  // The user can fix it by naming something else.
};

struct Storage {
    std::vector<DiskTarget> targets;
    std::vector<Unusable> unusable;
    std::string shared;
};

// Opens no device: the worker makes the last checks itself, on the descriptor that it then writes through.
Storage choose_storage(const StorageRequest& request, const Machine& machine);

}  // namespace assay::suite
