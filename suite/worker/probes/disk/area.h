#pragma once

#include "report/base/files.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// The bytes of one disk that fio may touch. A scratch file has no name, so not even SIGKILL leaves it behind.
struct Area {
    // Throws ProbeFailure. `most_bytes` bounds an area that will be written.
    Area(const DiskTarget& disk, std::int64_t most_bytes);

    bool is_writable() const { return target.access != Access::read_device; }
    // A path through /proc by which another process opens exactly the file or device that was checked, even if
    // its name has changed.
    std::string path() const;

    DiskTarget target;
    Descriptor file;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    bool direct = true;  // Whether it supports O_DIRECT.
};

}  // namespace assay::suite
