#pragma once

#include "suite/boot/console.h"
#include "suite/boot/results.h"

// The ways to deliver a report folder. Each prints its outcome on the console.
namespace assay::suite {

// Throws InputError.
void save_report(const fs::path& folder, const Partition& partition, const Console& console);

// Uploads the folder as a tar file, and retries after each of the `pauses` (in seconds). Returns whether it
// arrived.
bool send_report(const fs::path& folder, const std::string& url, const std::vector<double>& pauses,
                 const Console& console);

}  // namespace assay::suite
