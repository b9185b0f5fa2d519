#include "suite/worker/probes/disk/area.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/disk/guard.h"

namespace assay::suite {
namespace {

constexpr std::int64_t least_bytes = 16 * mib;
// On-disk formats keep their signatures near the start or the end. These margins are never written, so the disk
// still counts as blank afterwards.
constexpr std::int64_t margin = 16 * mib;

ProbeFailure cannot(const char* verb, const DiskTarget& target, std::error_code error) {
    const bool full =
        error == std::errc::no_space_on_device || error.value() == EDQUOT || error == std::errc::file_too_large;
    return {full ? Cause::resources : Cause::permission,
            fmt::format("cannot {} {}: {}", verb, target.path, error.message()), target.subject};
}

Descriptor nameless_file(const DiskTarget& target) {
    if (Descriptor file = open_file(target.path, O_TMPFILE | O_RDWR, 0600)) return file;
    std::string name = target.path + "/.assay-XXXXXX";
    Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (!file) throw cannot("create a file in", target, last_error());
    unlink(name.c_str());
    return file;
}

}  // namespace

Area::Area(const DiskTarget& disk, std::int64_t most_bytes) : target(disk) {
    if (disk.access == Access::scratch) {
        file = nameless_file(disk);
        struct statvfs space{};
        fstatvfs(file.get(), &space);
        // Others are using this file system too.
        bytes = std::min(most_bytes, static_cast<std::int64_t>(space.f_bavail * space.f_frsize / 4));
    } else if (disk.access == Access::write_device) {
        file = claim_blank_disk(disk);
        offset = margin;
        bytes = std::min(most_bytes, device_bytes(file) - 2 * margin);
    } else {
        file = open_file(disk.path, O_RDONLY);
        if (!file) throw cannot("open", disk, last_error());
        bytes = device_bytes(file);
    }
    bytes = bytes / mib * mib;
    if (bytes < least_bytes) {
        throw ProbeFailure(Cause::resources,
                           fmt::format("{} is too full or too small: it needs 64 MiB free", disk.path),
                           disk.subject);
    }
    if (disk.access == Access::scratch && fallocate(file.get(), 0, 0, bytes) != 0 &&
        (errno != EOPNOTSUPP || ftruncate(file.get(), bytes) != 0)) {
        throw cannot("allocate space in", disk, last_error());
    }
    direct = static_cast<bool>(open_file(path(), O_RDONLY | O_DIRECT));
}

std::string Area::path() const {
    return fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), file.get());
}

}  // namespace assay::suite
