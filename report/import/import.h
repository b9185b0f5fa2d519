#pragma once

#include "report/base/files.h"
#include "report/record/report.h"

namespace assay::report {

// Facts that the user supplies because the files do not state them.
struct ImportHints {
    std::optional<int> ranks, hosts;
    std::string operation;  // The collective that nccl-tests ran.
    std::string job;        // A name for an application's work. It vouches for what the log leaves unsaid.
};

// A serial console's log, which holds a whole report.
struct ConsoleLog {
    fs::path file;
    std::string text;
};

struct Imported {
    std::vector<Measurement> measurements;
    std::vector<ImportedFile> files;
    std::vector<std::string> notes;
    // What the files show about the machine.
    Platform platform{PlatformKind::unknown};
    Inventory inventory;
    Health health;
    std::vector<GpuTelemetry> gpu_telemetry;
    std::optional<ConsoleLog> console_log;
};

// Reads other tools' output. Runs of one measurement become its samples. Throws InputError for an unknown
// layout. It stops at a file that holds a signed report, and then returns only `console_log`.
Imported import_files(const std::vector<fs::path>& files, const ImportHints& hints);

}  // namespace assay::report
