#pragma once

#include "report/base/files.h"
#include "report/record/report.h"

namespace assay::report {

// What the sender knows, and the files do not say.
struct ImportHints {
    std::optional<int> ranks, hosts;
    std::string operation;  // The collective that nccl-tests ran.
};

struct Imported {
    std::vector<Measurement> measurements;
    std::vector<ImportedFile> files;
    std::vector<std::string> notes;
    // What the evidence says of the machine.
    Platform platform{PlatformKind::unknown};
    Inventory inventory;
    Health health;
    std::vector<GpuTelemetry> gpu_telemetry;
};

// Reads other tools' output. Runs of one figure become its samples. Throws InputError for an unknown layout.
Imported import_files(const std::vector<fs::path>& files, const ImportHints& hints);

}  // namespace assay::report
