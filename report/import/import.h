#pragma once

#include "report/base/files.h"
#include "report/record/report.h"

namespace assay::report {

// Facts that the user supplies because the files do not state them.
struct ImportHints {
    std::optional<int> ranks, hosts;
    std::string operation;  // The collective that nccl-tests ran.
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
};

// Reads other tools' output. Runs of one measurement become its samples. Throws InputError for an unknown
// layout.
Imported import_files(const std::vector<fs::path>& files, const ImportHints& hints);

}  // namespace assay::report
