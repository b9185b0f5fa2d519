#include "report/record/machine.h"

#include <algorithm>

namespace assay::report {

std::string disk_subject(const Disk& disk, const Inventory& inventory) {
    if (!disk.serial) return Subject::of(SubjectKind::disk, disk.name);
    // The namespaces of one NVMe drive share its serial.
    const bool unique = std::ranges::count(inventory.disks, disk.serial, &Disk::serial) == 1;
    return unique ? *disk.serial : *disk.serial + "/" + disk.name;
}

}  // namespace assay::report
