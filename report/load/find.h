#pragma once

#include <functional>

#include "report/base/files.h"

namespace assay::report {

// A file or folder among the reports that did not yield a report.
struct Skipped {
    enum class Kind { unreadable, fleet_report, other };
    Kind kind = Kind::other;
    std::string place;
    std::string reason;
};

using OnSkipped = std::function<void(const Skipped&)>;

// Calls `found` for every report folder at or under `top`, at any depth and in tar files; interim reports come
// last. A place is relative to `top`. A folder from a tar file exists only during its call.
void find_report_folders(const fs::path& top,
                         const std::function<void(const fs::path& folder, const std::string& place)>& found,
                         const OnSkipped& skipped);

}  // namespace assay::report
