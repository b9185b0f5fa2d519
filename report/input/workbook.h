#pragma once

#include "report/base/files.h"

namespace assay::report {

// "offers.xlsx", or "offers.xlsx#Prices" for one of its sheets.
bool is_workbook(const fs::path& path);
// The sheet as CSV, in a file that has no name. Throws InputError.
Descriptor workbook_as_csv(const fs::path& path);

}  // namespace assay::report
