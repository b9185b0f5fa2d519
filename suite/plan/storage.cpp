#include "suite/plan/storage.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tuning/host/block.h"

namespace assay::suite {
namespace {

DiskTarget target_on(const Disk& disk, Access access, const Inventory& inventory) {
    DiskTarget target{disk_subject(disk, inventory),
                      "/dev/" + disk.name,
                      access,
                      disk.serial.value_or(""),
                      disk.address.value_or(disk.name),
                      disk.numa_node,
                      disk.rotational == true};
    const auto device = std::ranges::find(inventory.pci, target.link, &PciDevice::address);
    if (device != inventory.pci.end()) target.link = device->root_port.value_or(target.link);
    return target;
}

std::optional<Unusable> why_scratch_is_unusable(const std::string& folder) {
    struct statfs system{};
    if (statfs(folder.c_str(), &system) != 0 || !fs::is_directory(folder)) {
        return Unusable{"scratch", Cause::device_absent, fmt::format("{} is not an accessible folder", folder),
                        true};
    }
    if (system.f_type == TMPFS_MAGIC || static_cast<std::uint32_t>(system.f_type) == RAMFS_MAGIC) {
        return Unusable{"scratch", Cause::resources, fmt::format("{} is in RAM, not on a disk", folder)};
    }
    if (access(folder.c_str(), W_OK) != 0) {
        const std::string why = last_error().message();
        return Unusable{"scratch", Cause::permission, fmt::format("{} cannot be written: {}", folder, why)};
    }
    return std::nullopt;
}

bool is_remote(const std::string& folder) {
    // NFS, CIFS, SMB2, Ceph, 9P, FUSE, Lustre, BeeGFS, GPFS and WekaFS.
    constexpr std::array<std::uint32_t, 10> magics{0x6969,     0xFF534D42, 0xFE534D42, 0x00C36400, 0x01021997,
                                                   0x65735546, 0x0BD00BD0, 0x19830326, 0x47504653, 0x18031977};
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 &&
           std::ranges::count(magics, static_cast<std::uint32_t>(system.f_type)) > 0;
}

class StorageChooser {
public:
    StorageChooser(const Inventory& inventory, Storage& storage) : inventory_(inventory), storage_(storage) {}

    void add_scratch(const std::string& folder) {
        if (const auto fault = why_scratch_is_unusable(folder)) {
            storage_.unusable.push_back(*fault);
            return;
        }
        const std::string path = fs::canonical(folder);
        struct stat status{};
        stat(path.c_str(), &status);
        const std::string name = disk_folder(Root(), status.st_dev).value_or("").filename();
        const auto disk = std::ranges::find(inventory_.disks, name, &Disk::name);
        DiskTarget target{.subject = name.empty() ? Subject::of(SubjectKind::folder, path)
                                                  : Subject::of(SubjectKind::disk, name),
                          .remote = is_remote(path)};
        if (disk != inventory_.disks.end()) target = target_on(*disk, Access::scratch, inventory_);
        target.path = path;
        add(target);
    }

    void add_named(const std::string& serial, Access access) {
        std::vector<Disk> found = inventory_.disks;
        const bool every = lower(serial) == "all" && access == Access::read_device;
        std::erase_if(found, [&](const Disk& disk) {
            // A management controller's virtual media show as removable disks, and a cloud's settings as a tiny
            // one.
            const bool tiny = disk.bytes > 0 && disk.bytes < 64 * mib;
            return every ? tiny || disk.removable == true : disk.serial != serial;
        });
        if (found.empty() && !every) {
            storage_.unusable.push_back(
                {serial, Cause::device_absent,
                 fmt::format("no disk has the serial '{}'; 'assay inventory' lists them", serial), true});
        } else if (found.size() > 1 && access == Access::write_device) {
            storage_.unusable.push_back(
                {serial, Cause::refused,
                 fmt::format("{} disks have this serial, so it does not identify one", found.size())});
        } else {
            for (const Disk& disk : found) add_device(disk, access);
        }
    }

private:
    void add_device(const Disk& disk, Access access) {
        if (disk.bytes != 0) return add(target_on(disk, access, inventory_));
        storage_.unusable.push_back({disk_subject(disk, inventory_), Cause::device_absent,
                                     disk.name + " has a size of zero, as a failed drive does"});
    }

    // A disk is measured once, in the first way that it was asked for.
    void add(const DiskTarget& target) {
        if (std::ranges::count(storage_.targets, target.subject, &DiskTarget::subject) == 0)
            storage_.targets.push_back(target);
    }

    const Inventory& inventory_;
    Storage& storage_;
};

}  // namespace

Storage choose_storage(const StorageRequest& request, const Machine& machine) {
    Inventory inventory = machine.inventory;
    // Virtual disks report that they are rotational, whatever the real storage is.
    if (machine.node.platform.kind != PlatformKind::bare_metal) {
        for (Disk& disk : inventory.disks) disk.rotational = false;
    }
    Storage storage{.shared = request.shared.empty() ? "" : fs::absolute(request.shared).string()};
    StorageChooser chooser(inventory, storage);
    for (const std::string& serial : request.write_disks) chooser.add_named(serial, Access::write_device);
    for (const std::string& folder : request.scratch) chooser.add_scratch(folder);
    for (const std::string& serial : request.read_disks) chooser.add_named(serial, Access::read_device);
    if (!storage.targets.empty() || !storage.unusable.empty()) return storage;

    if (request.read_disks.empty()) {
        for (const std::string& folder : request.default_scratch) {
            if (storage.targets.empty() && !why_scratch_is_unusable(folder) && !is_remote(folder))
                chooser.add_scratch(folder);
        }
        // A verdict needs every local NVMe drive, and reading does no harm.
        for (const Disk& disk : inventory.disks) {
            if (disk.is_local_nvme() && disk.serial && access(("/dev/" + disk.name).c_str(), R_OK) == 0)
                chooser.add_named(*disk.serial, Access::read_device);
        }
    }
    if (storage.targets.empty()) {
        const bool diskless = !request.read_disks.empty() || inventory.disks.empty();
        storage.unusable.push_back(
            diskless ? Unusable{whole_node, Cause::not_applicable, "the machine has no disk to measure"}
                     : Unusable{whole_node, Cause::permission,
                                "no folder on a local disk can be written; name one with --scratch"});
    }
    return storage;
}

}  // namespace assay::suite
