#pragma once

#include "suite/boot/disc.h"
#include "suite/boot/results.h"

namespace assay::suite {

// What the firmware or the BIOS loader says that the image was loaded from.
struct BootOrigin {
    std::optional<std::string> partition_uuid;
    // Firmware names no partition for a CD, but it loads the file that removable media boot from.
    bool removable_path = false;

    bool is_network() const { return !partition_uuid && !removable_path; }
};

BootOrigin boot_origin(const Root& root);

// The optical drives that hold assay.iso, such as /dev/sr0. From udev's records: no drive is opened.
std::vector<std::string> discs_with_the_iso(const Root& root);

// The disk or the CD that the image booted from. The kernel reads no partitions on a CD, so this attaches it to
// a read-only loop device, which shows the same partitions as the ISO has on a USB stick.
class BootMedium {
public:
    // Waits for the medium to appear. Throws InputError if the image booted from one that cannot be used.
    void find(const Root& root);
    // Detaches a CD, so that it can be ejected.
    void release();

    // The partition ASSAY, which holds the settings. Nothing after a network boot.
    const std::optional<Partition>& settings() const { return partition_; }
    // The same, unless it cannot be written.
    std::optional<Partition> results() const { return is_disk_ ? partition_ : std::nullopt; }
    // False for a CD, and after a network boot.
    bool is_disk() const { return is_disk_; }
    // The collector that served the ISO. An ISO in a drive that the image did not boot from names none.
    const std::optional<NamedCollector>& collector() const { return collector_; }

private:
    std::optional<Partition> partition_;
    std::optional<std::string> loop_device_;
    std::optional<NamedCollector> collector_;
    bool is_disk_ = false;
};

}  // namespace assay::suite
