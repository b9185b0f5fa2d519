#include "suite/boot/boot_medium.h"

#include <algorithm>

#include "report/base/error.h"
#include "report/base/process.h"
#include "report/base/retry.h"
#include "tuning/host/block.h"

namespace assay::suite {
namespace {

// One of the variables that systemd-stub sets: four bytes of attributes, then UTF-16.
std::optional<std::string> loader_variable(const Root& root, const std::string& name) {
    const auto variable =
        try_read_file(root / ("sys/firmware/efi/efivars/" + name + "-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"));
    if (!variable || variable->size() <= 4) return std::nullopt;
    std::string text = variable->substr(4);
    std::erase(text, '\0');
    return lower(text);
}

void settle_devices() { run_command({{"udevadm", "settle", "--timeout=180"}}, 200); }

std::string attach_disc(const std::vector<std::string>& discs) {
    if (discs.size() > 1)
        throw InputError("{} drives hold assay.iso, so Assay reads none of them. Eject all but one.",
                         discs.size());
    const Finished run =
        run_command({{"losetup", "--find", "--show", "--read-only", "--partscan", discs[0]}}, 120);
    if (!run.ok()) throw InputError("{}: cannot be read: {}", discs[0], shorten(trim(run.output), 200));
    settle_devices();
    return std::string(trim(run.output));
}

}  // namespace

BootOrigin boot_origin(const Root& root) {
    BootOrigin origin{
        .partition_uuid = loader_variable(root, "LoaderDevicePartUUID"),
        .removable_path = loader_variable(root, "LoaderImageIdentifier") == R"(\efi\boot\bootx64.efi)"};
    constexpr std::string_view from_isolinux = "iso_boot_partition=";
    for (const std::string& word : split(root.text("proc/cmdline").value_or(""), " ")) {
        if (word.starts_with(from_isolinux)) origin.partition_uuid = lower(word.substr(from_isolinux.size()));
    }
    return origin;
}

std::vector<std::string> discs_with_the_iso(const Root& root) {
    std::vector<std::string> discs;
    for (const std::string& name : root.list("sys/class/block")) {
        if (name.starts_with("sr") &&
            udev_property(root, "sys/class/block/" + name, "ID_FS_LABEL") == "ASSAY_ISO")
            discs.push_back("/dev/" + name);
    }
    return discs;
}

void BootMedium::find(const Root& root) {
    const BootOrigin origin = boot_origin(root);
    std::optional<std::string> uuid = origin.partition_uuid;
    is_disk_ = uuid.has_value();
    // USB sticks, virtual media and some controllers appear seconds after udev has settled.
    retry(listed_pauses(std::vector<double>(30, 1)), [&] {
        settle_devices();
        if (origin.is_network() ||
            (uuid && std::ranges::count(list_partitions(root), *uuid, &Partition::uuid) > 0))
            return true;
        const std::vector<std::string> discs = discs_with_the_iso(root);
        if (!discs.empty() && !loop_device_) loop_device_ = attach_disc(discs);
        for (const Partition& partition : list_partitions(root)) {
            if (!uuid && "/dev/" + partition.disk == loop_device_ && partition.name == "assay-boot")
                uuid = partition.uuid;
        }
        return false;
    });
    if (origin.is_network()) return;
    partition_ = find_results_partition(list_partitions(root), uuid.value_or("none"));
    const std::string device = "/dev/" + partition_->disk;
    is_disk_ = device != loop_device_;
    collector_ = collector_on_disc(device);
}

void BootMedium::release() {
    if (loop_device_) run_command({{"losetup", "--detach", *loop_device_}}, 60);
    loop_device_.reset();
}

}  // namespace assay::suite
