#pragma once

#include "report/base/files.h"

namespace assay::report {

// Reads the file in blocks, so it may be of any size. Nothing if it cannot be read.
std::optional<std::string> sha256_of_file(const fs::path& path);

}  // namespace assay::report
