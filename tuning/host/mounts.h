#pragma once

#include "tuning/host/root.h"

namespace assay::tuning {

struct Mount {
    fs::path subtree;
    fs::path point;
    std::string type;
    std::string source;
    std::string options;
    bool read_only = false;
};

std::vector<Mount> read_mounts(const Root& root);

}  // namespace assay::tuning
