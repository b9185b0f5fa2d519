#pragma once

#include "report/base/process.h"
#include "tuning/layer.h"

namespace assay::tuning {

// Also looks in sbin, which a user's PATH lacks.
inline std::optional<fs::path> find_admin_tool(const std::string& name) {
    const auto in_path = find_program(name);
    return in_path ? in_path : find_program("/usr/sbin/" + name);
}

}  // namespace assay::tuning
