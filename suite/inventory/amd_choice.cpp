#include "suite/inventory/amd_choice.h"

#include <fmt/core.h>
#include <unistd.h>

#include "report/base/text.h"

namespace assay::suite {
namespace {

// A GPU, or one of its partitions.
struct RocmDevice {
    Gpu* gpu = nullptr;
    std::string uuid;
};

// A GPU whose driver failed has no render node at all, and stays in the run.
void leave_out_withheld(const Root& root, std::vector<Gpu>& gpus) {
    std::vector<Gpu*> withheld;
    bool has_one = false;
    for (Gpu& gpu : gpus) {
        const std::vector<std::string> nodes =
            root.numbered("sys/bus/pci/devices/" + gpu.address + "/drm", "renderD");
        if (gpu.xla_platform != "rocm" || nodes.empty()) continue;
        if (access((root / "dev/dri" / nodes.front()).c_str(), R_OK | W_OK) == 0) {
            has_one = true;
        } else {
            withheld.push_back(&gpu);
        }
    }
    // If none can be opened, the user may simply not be in the group "render".
    if (!has_one) return;
    for (Gpu* gpu : withheld) gpu->left_out = GpuLeftOut::not_given;
}

// ROCm numbers the devices that it can open in the order of the kernel's topology, which is not that of the
// bus.
std::vector<RocmDevice> rocm_devices(const Root& root, std::vector<Gpu>& gpus) {
    const fs::path folder = "sys/class/kfd/kfd/topology/nodes";
    std::vector<RocmDevice> devices;
    for (const std::string& node : root.numbered(folder, "")) {
        const auto property = [&](const char* name) {
            return parse_number<std::uint64_t>(root.field(folder / node / "properties", name).value_or(""))
                .value_or(0);
        };
        if (property("simd_count") == 0) continue;
        // The lowest three bits are the function, which tells partitions apart.
        const std::uint64_t location = property("location_id");
        const std::string slot =
            fmt::format("{:04x}:{:02x}:{:02x}.", property("domain"), location >> 8U, (location >> 3U) & 31U);
        const auto gpu =
            std::ranges::find_if(gpus, [&](const Gpu& one) { return one.address.starts_with(slot); });
        if (gpu != gpus.end() && !gpu->left_out)
            devices.push_back({&*gpu, fmt::format("gpu-{:016x}", property("unique_id"))});
    }
    return devices;
}

// Like ROCm, this reads the list only up to its first bad entry. A GPU counts only with all its partitions.
std::vector<RocmDevice> keep_listed(const std::string& list, const std::vector<RocmDevice>& devices) {
    std::vector<RocmDevice> kept;
    std::vector<bool> is_listed(devices.size());
    for (const std::string& name : split(lower(list), ", ")) {
        const auto has_uuid = [&](const RocmDevice& device) {
            return name.size() > 4 && device.uuid.starts_with(name);
        };
        const std::size_t place =
            parse_number<std::size_t>(name).value_or(std::ranges::find_if(devices, has_uuid) - devices.begin());
        if (place >= devices.size()) break;
        kept.push_back(devices[place]);
        is_listed[place] = true;
    }
    for (std::size_t i = 0; i < devices.size(); ++i) {
        if (!is_listed[i] && devices[i].gpu->xla_platform) devices[i].gpu->left_out = GpuLeftOut::not_visible;
    }
    return kept;
}

}  // namespace

void leave_out_hidden_amd_gpus(const Root& root, std::vector<Gpu>& gpus) {
    leave_out_withheld(root, gpus);
    std::vector<RocmDevice> devices = rocm_devices(root, gpus);
    if (const char* list = std::getenv("ROCR_VISIBLE_DEVICES")) devices = keep_listed(list, devices);
    // HIP counts among those that are left, and reads CUDA's variable if its own is not set.
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
        const char* list = std::getenv(variable);
        if (list == nullptr || *list == '\0') continue;
        keep_listed(list, devices);
        break;
    }
}

}  // namespace assay::suite
