#pragma once

#include "suite/boot/console.h"
#include "suite/boot/results.h"

// The ways out for a report's folder. Each says on the console how it went.
namespace assay::suite {

// Throws InputError.
void save_report(const fs::path& folder, const Partition& partition, const Console& console);

// As a tar file, once and then again after each of the `pauses`, in seconds. Returns whether it arrived.
bool send_report(const fs::path& folder, const std::string& url, const std::vector<double>& pauses,
                 const Console& console);

}  // namespace assay::suite
