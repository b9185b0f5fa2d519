#include "suite/worker/probes/nvml/clock_lock.h"

#include <fstream>
#include <thread>

#include "report/base/clock.h"

namespace assay::suite {

ClockLock::ClockLock(nvmlDevice_t device) : device_(device) {
    const std::string stem = "/run/assay/" + ASSAY_NVML(nvmlDeviceGetUUID).text(device).value_or("gpu");
    engaged_ = stem + ".locked";
    released_ = stem + ".released";
}

std::optional<unsigned> ClockLock::await(double seconds, const std::function<bool(unsigned)>& wanted) const {
    for (const double end = now() + seconds;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
        const auto clock = ASSAY_NVML(nvmlDeviceGetClockInfo).ask(device_, NVML_CLOCK_GRAPHICS);
        if (!clock || wanted(*clock) || now() > end) return clock;
    }
}

std::optional<std::string> ClockLock::read() const {
    std::optional<unsigned> idle;
    for (int state = NVML_PSTATE_0; state <= NVML_PSTATE_15; ++state) {
        unsigned low = 0;
        const auto high = ASSAY_NVML(nvmlDeviceGetMinMaxClockOfPState)
                              .ask(device_, NVML_CLOCK_GRAPHICS, static_cast<nvmlPstates_t>(state), &low);
        if (high) idle = std::max(idle.value_or(0), low);
    }
    if (!idle) return std::nullopt;
    std::error_code ignored;
    const bool ours = std::filesystem::exists(engaged_, ignored);
    // After a load, some GPUs keep their clocks up for a quarter of a minute.
    const double seconds = ours ? 0 : std::filesystem::remove(released_, ignored) ? 30 : 2;
    const auto clock = await(seconds, [&](unsigned megahertz) { return megahertz <= *idle; });
    if (!clock) return std::nullopt;
    // A lock that Assay set is never reported as "off", whatever the clock does. Otherwise it would not be
    // undone from the journal.
    return !ours && *clock <= *idle ? "off" : std::to_string(*clock);
}

nvmlReturn_t ClockLock::engage(unsigned megahertz) const {
    if (!std::ofstream(engaged_)) return NVML_ERROR_NO_PERMISSION;
    const nvmlReturn_t result = ASSAY_NVML(nvmlDeviceSetGpuLockedClocks)(device_, megahertz, megahertz);
    if (result == NVML_SUCCESS) {
        await(1, [&](unsigned clock) { return clock == megahertz; });
    } else {
        std::filesystem::remove(engaged_);
    }
    return result;
}

nvmlReturn_t ClockLock::release() const {
    const nvmlReturn_t result = ASSAY_NVML(nvmlDeviceResetGpuLockedClocks)(device_);
    if (std::error_code ignored; result == NVML_SUCCESS) std::filesystem::rename(engaged_, released_, ignored);
    return result;
}

}  // namespace assay::suite
