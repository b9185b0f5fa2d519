#pragma once

#include <sys/types.h>

#include "tuning/host/root.h"

namespace assay::tuning {

// What udev has recorded about the disk or partition whose sysfs folder this is.
std::optional<std::string> udev_property(const Root& root, const fs::path& folder, const std::string& name);

// The serial of the disk whose sysfs folder this is, as lsblk shows it.
std::optional<std::string> disk_serial(const Root& root, const fs::path& folder);

// The sysfs folder of the disk that is, or that holds the partition, `device`.
std::optional<fs::path> disk_folder(const Root& root, dev_t device);

}  // namespace assay::tuning
