#pragma once

#include "report/base/files.h"
#include "suite/config/cloud.h"

// Clients of the providers' metadata services. None of them knows an address of its own.
namespace assay::suite {

struct Timeouts {
    double request = 10;
    double total = 120;  // Azure may be away for 70 s while it updates its service.
    double first_pause = 0.25;
};

// What cannot be had goes into `problems`.
Metadata read_metadata(const MetadataService& service, const Timeouts& timeouts = {});

// Azure restarts a VM that does not do this. Throws InputError.
void report_ready(const std::string& wireserver, const Timeouts& timeouts = {});

// From a mounted OpenStack config drive or NoCloud seed.
Metadata read_seed(const fs::path& folder);

}  // namespace assay::suite
