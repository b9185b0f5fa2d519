// The SMART log of each NVMe controller. Asking for it changes nothing on the drive.
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/nvme_ioctl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstring>

#include "suite/health/sources.h"

namespace assay::suite {
namespace {

using SmartLog = std::array<unsigned char, 512>;

// In a captured tree, the device's file holds the log page.
std::optional<SmartLog> smart_log(const fs::path& device) {
    const Descriptor controller = open_file(device, O_RDONLY);
    if (!controller) return std::nullopt;
    alignas(8) SmartLog log{};
    if (std::error_code ignored; fs::is_regular_file(device, ignored))
        return read(controller.get(), log.data(), log.size()) == std::ssize(log) ? std::optional(log)
                                                                                 : std::nullopt;
    constexpr unsigned smart_page = 0x02;
    nvme_admin_cmd get_log{.opcode = 0x02,
                           .nsid = 0xffffffff,
                           .addr = reinterpret_cast<std::uintptr_t>(log.data()),
                           .data_len = sizeof log,
                           .cdw10 = (sizeof log / 4 - 1) << 16U | smart_page};
    const int status = ioctl(controller.get(), NVME_IOCTL_ADMIN_CMD, &get_log);
    if (status > 0) errno = EIO;  // The drive's own status.
    return status == 0 ? std::optional(log) : std::nullopt;
}

std::int64_t smart_field(const SmartLog& log, std::size_t offset) {
    std::uint32_t value = 0;
    std::memcpy(&value, &log.at(offset), sizeof value);
    return value;
}

std::string controller_subject(const Root& root, const fs::path& folder, const Inventory& inventory) {
    const MaybeText serial = root.text(folder / "serial");
    const auto disk = std::ranges::find(inventory.disks, serial, &Disk::serial);
    if (serial && disk != inventory.disks.end()) return disk_subject(*disk, inventory);
    return serial.value_or(folder.filename());
}

}  // namespace

HealthReading read_nvme_health(const Root& root, const Machine& machine) {
    HealthReading reading;
    for (const std::string& name : root.numbered("sys/class/nvme", "nvme")) {
        const fs::path folder = "sys/class/nvme/" + name;
        if (root.text(folder / "transport").value_or("pcie") != "pcie") continue;  // Another machine's drive.
        const std::string subject = controller_subject(root, folder, machine.inventory);
        reading.note("nvme.dead", subject, root.text(folder / "state") == "dead" ? 1 : 0);
        const auto log = smart_log(root / "dev" / name);
        if (!log) {
            reading.fail(fmt::format("/dev/{}: {}", name, last_error().message()));
            continue;
        }
        constexpr unsigned temperature_bit = 0x02;
        reading.note("nvme.critical-warning", subject, log->at(0) & ~temperature_bit);
        reading.note("nvme.temperature-warning", subject, (log->at(0) & temperature_bit) != 0 ? 1 : 0);
        reading.note("nvme.percent-used", subject, log->at(5));
        reading.note("nvme.media-errors", subject, smart_field(*log, 160));
        reading.note("nvme.warm-minutes", subject, smart_field(*log, 192));
        reading.note("nvme.hot-minutes", subject, smart_field(*log, 196));
    }
    return reading;
}

}  // namespace assay::suite
