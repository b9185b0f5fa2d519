#include "suite/boot/results.h"

#include <sys/mount.h>

#include <algorithm>

#include "report/base/error.h"
#include "tuning/host/block.h"

namespace assay::suite {

std::vector<Partition> list_partitions(const Root& root) {
    std::vector<Partition> partitions;
    for (const std::string& name : root.list("sys/class/block")) {
        const fs::path folder = "sys/class/block/" + name;
        if (!root.exists(folder / "partition")) continue;
        partitions.push_back({"/dev/" + name, root.resolve(folder).parent_path().filename(),
                              lower(udev_property(root, folder, "ID_PART_ENTRY_UUID").value_or("")),
                              udev_property(root, folder, "ID_PART_ENTRY_NAME").value_or("")});
    }
    return partitions;
}

Partition find_results_partition(const std::vector<Partition>& partitions, const std::string& boot_uuid) {
    const auto copies = std::ranges::count(partitions, boot_uuid, &Partition::uuid);
    if (copies == 0) throw InputError("The disk that the image booted from cannot be found.");
    if (copies > 1)
        throw InputError(
            "{} disks are copies of the boot disk, so Assay writes to none of them. Remove the other copies.",
            copies);
    const Partition& boot = *std::ranges::find(partitions, boot_uuid, &Partition::uuid);
    for (const Partition& partition : partitions) {
        if (partition.disk == boot.disk && partition.name == "assay-results") return partition;
    }
    throw InputError("The boot disk has no partition named assay-results.");
}

Mounted::Mounted(const Partition& partition, Writing writing) {
    fs::create_directories(path_);
    const unsigned long flags =
        MS_NOEXEC | MS_NOSUID | MS_NODEV | (writing == Writing::allowed ? 0 : MS_RDONLY);
    if (mount(partition.device.c_str(), path_.c_str(), "vfat", flags, "utf8") == 0) return;
    const std::string why = last_error().message();
    throw InputError("{}: cannot mount the results partition: {}. Write the image to the disk again.",
                     partition.device, why);
}

Mounted::~Mounted() { umount(path_.c_str()); }

}  // namespace assay::suite
