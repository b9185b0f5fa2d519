#pragma once

#include "report/load/load.h"
#include "suite/cli/commands.h"

// Shared by the commands that judge a report or pass its verdict on.
namespace assay::suite {

struct JudgingFlags {
    std::string order, baselines;

    void add_to(CLI::App& command, const char* order_help);
    // Throws InputError.
    LoadOptions options() const;
};

// Warns on standard error about skipped files, and about an invalid signature. Throws InputError.
LoadedReport open_report(const fs::path& folder, const LoadOptions& options = {});

}  // namespace assay::suite
