#pragma once

#include "report/base/error.h"
#include "suite/serve/gather.h"

namespace assay::suite {

// Judges, writes the signed fleet report at `out`, and prints it.
ExitCode report_on_fleet(const FleetRequest& request, const fs::path& out, const Key& key, bool json);

}  // namespace assay::suite
