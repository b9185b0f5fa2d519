#pragma once

#include "suite/boot/results.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// The settings on the results partition, in systemd's credentials and on the kernel's command line, in that
// order. They may name other files, so all are copied into one folder, which becomes the working directory.
std::vector<std::vector<Assignment>> local_settings(const std::optional<Partition>& results,
                                                    std::vector<std::string>& problems);

// Copies a folder's files, and returns the names of those that were too large.
std::vector<std::string> collect_files(const fs::path& from, const fs::path& to,
                                       std::vector<std::string>& problems);
// Adds a problem for each oversized file that is a settings file, or that a setting names.
void note_too_large(const std::vector<std::string>& files, const std::vector<std::vector<Assignment>>& sources,
                    std::vector<std::string>& problems);

}  // namespace assay::suite
