#pragma once

#include <vector>

#include "report/base/files.h"

namespace assay::report {

// If `folder` is a fleet report: what its nodes drew for each GPU, by their BMCs, with the rest of the node
// included. A node without GPUs counts as one. Throws InputError, and adds a note that says what it took.
std::optional<double> measured_fleet_watts(const fs::path& folder, std::vector<std::string>& notes);

}  // namespace assay::report
