#pragma once

#include "suite/cli/commands.h"
#include "suite/serve/gather.h"

namespace assay::suite {

// The flags that `fleet` and `serve` share.
struct RepairFlags {
    std::string repairs;
    std::vector<std::string> waivers, waiver_keys;

    void add_to(CLI::App& command);
    // Reads the files. `key`, which signs the fleet's report, may also waive. Throws InputError.
    void apply(FleetRequest& request, const Key& key) const;
};

// Judges, writes the signed fleet report at `out`, and prints it.
ExitCode report_on_fleet(const FleetRequest& request, const fs::path& out, const Key& key, bool json);

}  // namespace assay::suite
