#pragma once

#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

struct Partition {
    std::string device;  // /dev/sda2
    std::string disk;    // sda
    std::string uuid;    // From the GPT, in lower case.
    std::string name;    // From the GPT.
};

// From sysfs and udev's records: no disk is opened.
std::vector<Partition> list_partitions(const Root& root);
// The results partition on the same disk as the boot partition. A label alone proves nothing, as any disk can
// carry it; and if two disks are copies of one image, nobody can say which one booted. Throws InputError with
// the reason.
Partition find_results_partition(const std::vector<Partition>& partitions, const std::string& boot_uuid);

enum class Writing { forbidden, allowed };

// A FAT partition, mounted for the lifetime of this object. Throws InputError.
class Mounted {
public:
    Mounted(const Partition& partition, Writing writing);
    Mounted(const Mounted&) = delete;
    Mounted& operator=(const Mounted&) = delete;
    ~Mounted();
    const fs::path& path() const { return path_; }

private:
    fs::path path_ = "/run/assay/results";
};

}  // namespace assay::suite
