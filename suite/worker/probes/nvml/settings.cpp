// The three settings that tuning may change. The exit status is an errno. MIG and ECC modes are not among them:
// they need a GPU reset, and they persist across reboots.
#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "suite/worker/probes/nvml/clock_lock.h"

namespace assay::suite {
namespace {

int errno_of(nvmlReturn_t result) {
    switch (result) {
        case NVML_SUCCESS: return 0;
        case NVML_ERROR_NO_PERMISSION: return EPERM;
        case NVML_ERROR_INVALID_ARGUMENT: return EINVAL;
        case NVML_ERROR_FUNCTION_NOT_FOUND:
        case NVML_ERROR_NOT_SUPPORTED: return EOPNOTSUPP;
        default: return EIO;
    }
}

std::optional<nvmlDevice_t> device_named(const std::string& uuid) {
    if (start_nvml()) return std::nullopt;
    return ASSAY_NVML(nvmlDeviceGetHandleByUUID).ask(uuid.c_str());
}

std::optional<std::string> setting_of(nvmlDevice_t device, const std::string& name) {
    if (name == "clocks") return ClockLock(device).read();
    if (name == "persistence") {
        if (const auto mode = ASSAY_NVML(nvmlDeviceGetPersistenceMode).ask(device))
            return mode == NVML_FEATURE_ENABLED ? "on" : "off";
    } else if (name == "power-limit") {
        if (const auto milliwatts = ASSAY_NVML(nvmlDeviceGetPowerManagementLimit).ask(device))
            return fmt::format("{}", *milliwatts / 1e3);
    }
    return std::nullopt;
}

nvmlReturn_t change(nvmlDevice_t device, const std::string& name, const std::string& value) {
    if (name == "persistence" && (value == "on" || value == "off"))
        return ASSAY_NVML(nvmlDeviceSetPersistenceMode)(
            device, value == "on" ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED);
    if (name == "clocks" && value == "off") return ClockLock(device).release();
    if (const auto megahertz = parse_number<unsigned>(value); name == "clocks" && megahertz)
        return ClockLock(device).engage(*megahertz);
    if (const auto watts = parse_number<double>(value); name == "power-limit" && watts > 0 && watts < 1e5)
        return ASSAY_NVML(nvmlDeviceSetPowerManagementLimit)(device,
                                                             static_cast<unsigned>(std::lround(*watts * 1e3)));
    return NVML_ERROR_INVALID_ARGUMENT;
}

}  // namespace

int get_setting(const std::string& uuid, const std::string& name) {
    const auto device = device_named(uuid);
    const auto value = device ? setting_of(*device, name) : std::nullopt;
    if (!value) return device ? EOPNOTSUPP : ENODEV;
    fmt::print("={}\n", *value);
    return 0;
}

int set_setting(const std::string& uuid, const std::string& name, const std::string& value) {
    const auto device = device_named(uuid);
    return device ? errno_of(change(*device, name, value)) : ENODEV;
}

}  // namespace assay::suite
