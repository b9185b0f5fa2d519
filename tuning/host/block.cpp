#include "tuning/host/block.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

namespace assay::tuning {

std::optional<std::string> udev_property(const Root& root, const fs::path& folder, const std::string& name) {
    const std::string key = "E:" + name + "=";
    const std::string record = "run/udev/data/b" + root.text(folder / "dev").value_or("");
    for (const std::string& line : split(root.text(record).value_or(""), "\n")) {
        if (line.starts_with(key)) return line.substr(key.size());
    }
    return std::nullopt;
}

std::optional<std::string> disk_serial(const Root& root, const fs::path& folder) {
    for (const char* file : {"serial", "device/serial"}) {
        if (auto serial = root.text(folder / file)) return serial;
    }
    // A SCSI disk's page of vital product data has a four-byte header.
    const std::string page = try_read_file(root / (folder / "device/vpd_pg80")).value_or("");
    if (page.size() > 4 && !trim(page.substr(4)).empty()) return trim(page.substr(4));
    return udev_property(root, folder, "ID_SERIAL_SHORT");
}

std::optional<fs::path> disk_folder(const Root& root, dev_t device) {
    const fs::path link = fmt::format("sys/dev/block/{}:{}", major(device), minor(device));
    if (!root.exists(link)) return std::nullopt;
    const fs::path folder = root.resolve(link);
    return root.exists(folder / "partition") ? folder.parent_path() : folder;
}

}  // namespace assay::tuning
