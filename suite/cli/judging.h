#pragma once

#include "report/load/load.h"
#include "suite/cli/commands.h"

// What the commands that pass a verdict on share.
namespace assay::suite {

struct JudgingFlags {
    std::string order, baselines;

    void add_to(CLI::App& command, const char* order_help);
    // Throws InputError.
    LoadOptions options() const;
};

// Says on standard error what it skipped, and if the signature does not hold. Throws InputError.
LoadedReport open_report(const fs::path& folder, const LoadOptions& options = {});

}  // namespace assay::suite
