#pragma once

#include "report/base/files.h"
#include "report/record/repairs.h"

namespace assay::report {

// Throws InputError.
std::vector<Repair> read_repair_sheet(const fs::path& file);

}  // namespace assay::report
