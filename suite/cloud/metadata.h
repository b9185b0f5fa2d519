#pragma once

#include "report/base/files.h"
#include "suite/config/cloud.h"

// Clients of the providers' metadata services. None of them has a built-in address.
namespace assay::suite {

struct Timeouts {
    double request = 10;
    double total = 120;  // Azure's service may be down for 70 s during an update.
    double first_pause = 0.25;
};

// Anything that cannot be read adds a message to the result's `problems`.
Metadata read_metadata(const MetadataService& service, const Timeouts& timeouts = {});

// Tells Azure that the VM is ready. Azure restarts a VM that does not. Throws InputError.
void report_ready(const std::string& wireserver, const Timeouts& timeouts = {});

// From a mounted OpenStack config drive or NoCloud seed.
Metadata read_seed(const fs::path& folder);

}  // namespace assay::suite
