#include "suite/worker/probes/disk/guard.h"

#include <blkid/blkid.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "suite/worker/harness/bench.h"
#include "tuning/host/block.h"

namespace assay::suite {
namespace {

using RefusalReason = std::optional<std::string>;

RefusalReason signature_on(const Descriptor& device) {
    const std::unique_ptr<blkid_struct_probe, decltype(&blkid_free_probe)> probe(blkid_new_probe(),
                                                                                 blkid_free_probe);
    if (!probe || blkid_probe_set_device(probe.get(), device.get(), 0, 0) != 0) return "it cannot be examined";
    blkid_probe_enable_partitions(probe.get(), 1);
    // A damaged file system is still somebody's data.
    blkid_probe_set_superblocks_flags(probe.get(), BLKID_SUBLKS_TYPE | BLKID_SUBLKS_BADCSUM);
    const int result = blkid_do_fullprobe(probe.get());
    if (result == 1) return std::nullopt;
    const char* type = nullptr;
    if (blkid_probe_lookup_value(probe.get(), "TYPE", &type, nullptr) == 0)
        return fmt::format("it has a signature of type {}", type);
    if (blkid_probe_lookup_value(probe.get(), "PTTYPE", &type, nullptr) == 0)
        return fmt::format("it holds a {} partition table", type);
    return "it cannot be confirmed to be blank";
}

// Formats that libblkid does not know keep their headers here too. Erased flash reads as all ones.
RefusalReason data_at_the_ends(const Descriptor& device) {
    std::string bytes(mib, '\0');
    for (const std::int64_t offset : {std::int64_t{0}, device_bytes(device) - mib}) {
        if (pread(device.get(), bytes.data(), bytes.size(), offset) != mib) return "it cannot be read";
        if (bytes.find_first_not_of('\0') != std::string::npos &&
            bytes.find_first_not_of('\xFF') != std::string::npos) {
            return fmt::format("its {} MiB holds data", offset == 0 ? "first" : "last");
        }
    }
    return std::nullopt;
}

// An exclusive open does not notice a database or a virtual machine that opened the disk the ordinary way.
RefusalReason other_opener(const Root& root, dev_t device) {
    const auto self = root.link_name("proc/self");
    for (const std::string& process : root.numbered("proc", "")) {
        if (process == self) continue;
        for (const std::string& descriptor : root.list("proc/" + process + "/fd")) {
            // Only links into /dev are followed, because stat would hang on a file of an unreachable server.
            std::error_code ignored;
            const fs::path link = root / "proc" / process / "fd" / descriptor;
            struct stat status{};
            if (!fs::read_symlink(link, ignored).string().starts_with("/dev/") ||
                stat(link.c_str(), &status) != 0)
                continue;
            if (S_ISBLK(status.st_mode) && status.st_rdev == device)
                return fmt::format("process {} holds it open", process);
        }
    }
    return std::nullopt;
}

RefusalReason reason_to_refuse(const DiskTarget& target, const Descriptor& device) {
    const Root root;
    struct stat status{};
    if (fstat(device.get(), &status) != 0 || !S_ISBLK(status.st_mode)) return "it is not a block device";
    const auto folder = disk_folder(root, status.st_rdev);
    // Names can change between the plan and now, so the serial is read again, through the open descriptor.
    if (!folder || target.serial.empty() || disk_serial(root, *folder) != target.serial)
        return "it is not the disk that was named";
    if (root.text(*folder / "dev") != fmt::format("{}:{}", major(status.st_rdev), minor(status.st_rdev)))
        return "it is a partition";
    if (!root.list(*folder / "holders").empty()) return "another device is built on it";
    if (auto refusal = signature_on(device)) return refusal;
    for (const std::string& entry : root.list(*folder)) {
        if (root.exists(*folder / entry / "partition")) return "it has partitions";
    }
    if (auto refusal = data_at_the_ends(device)) return refusal;
    // udev opens a disk briefly after each write, including the writes of an earlier probe.
    for (int attempt = 0; attempt < 10 && other_opener(root, status.st_rdev); ++attempt) usleep(100000);
    return other_opener(root, status.st_rdev);
}

}  // namespace

std::int64_t device_bytes(const Descriptor& device) { return lseek(device.get(), 0, SEEK_END); }

Descriptor claim_blank_disk(const DiskTarget& target) {
    Descriptor device = open_file(target.path, O_RDWR | O_EXCL);
    const std::error_code error = last_error();
    if (!device && error != std::errc::device_or_resource_busy) {
        throw ProbeFailure(Cause::permission, fmt::format("cannot open {}: {}", target.path, error.message()),
                           target.subject);
    }
    const RefusalReason refusal = device ? reason_to_refuse(target, device) : "it is mounted or in use";
    if (refusal)
        throw ProbeFailure(Cause::refused, fmt::format("will not write to {}: {}", target.path, *refusal),
                           target.subject);
    return device;
}

}  // namespace assay::suite
