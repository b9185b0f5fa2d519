// What the amdgpu driver says of each GPU in sysfs.
#include "suite/inventory/parts.h"

namespace assay::suite {

void describe_amd_gpus(const Root& root, std::vector<Gpu>& gpus) {
    for (Gpu& gpu : gpus) {
        if (gpu.xla_platform != "rocm" || gpu.driver != "amdgpu") continue;
        const fs::path folder = "sys/bus/pci/devices/" + gpu.address;
        // A guest has no serial number, but it has the chip's id.
        gpu.serial = root.text(folder / "serial_number");
        if (!gpu.serial) gpu.serial = root.text(folder / "unique_id");
        gpu.vbios = root.text(folder / "vbios_version");
        gpu.memory_bytes = root.number(folder / "mem_info_vram_total");
        gpu.driver_version = root.text("sys/module/amdgpu/version");
        for (const std::string& chip : root.numbered(folder / "hwmon", "hwmon")) {
            const auto watts = [&](const char* file) {
                const double microwatts = root.number<double>(folder / "hwmon" / chip / file).value_or(0);
                return microwatts > 0 ? std::optional(microwatts / 1e6) : std::nullopt;
            };
            gpu.power_limit_watts = watts("power1_cap");
            gpu.default_power_limit_watts = watts("power1_cap_default");
        }
    }
}

}  // namespace assay::suite
