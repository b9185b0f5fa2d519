#pragma once

#include "report/base/files.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// The only function that opens a block device for writing. It opens the device exclusively, and returns the
// descriptor only if it is a whole disk with the expected serial number that is unmounted, not in use and
// blank. Otherwise it throws ProbeFailure without writing anything.
Descriptor claim_blank_disk(const DiskTarget& target);

std::int64_t device_bytes(const Descriptor& device);

}  // namespace assay::suite
