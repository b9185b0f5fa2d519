#pragma once

#include "report/base/files.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// The only way to a writable block device. Opens it exclusively, and returns the descriptor only if it is the
// whole disk with that serial, unmounted, unheld and blank. Else it throws ProbeFailure, having written
// nothing.
Descriptor claim_blank_disk(const DiskTarget& target);

std::int64_t device_bytes(const Descriptor& device);

}  // namespace assay::suite
