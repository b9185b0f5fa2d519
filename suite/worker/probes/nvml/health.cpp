#include "suite/worker/probes/nvml/health.h"

#include <fmt/core.h>

#include <cmath>

namespace assay::suite {
namespace {

// Headers older than Blackwell lack these fields, which are NVML_FI_DEV_NVLINK_COUNT_* and
// NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, and the values that follow.
constexpr unsigned nvlink5_recoveries = 215;
constexpr unsigned nvlink5_effective_errors = 219;
constexpr unsigned nvlink5_effective_error_rate = 220;
constexpr unsigned recovery_action_field = 230;
constexpr std::int64_t link_state_asleep = 2;
constexpr std::array recovery_actions{"none", "reset", "reboot", "drain-p2p", "drain-and-reset"};

// A mantissa of four bits over a power of ten. 15e-255 stands for no error at all.
double bit_error_rate(std::int64_t packed) {
    const auto exponent = static_cast<double>(packed % 256);
    return exponent == 255 ? 0 : static_cast<double>(packed / 256 % 16) * std::pow(10.0, -exponent);
}

// The mask has four flags of two bits each, where 1 means true. In the next four bits, 2 or more means a
// configuration error.
std::vector<std::string> fabric_faults_in(unsigned mask) {
    std::vector<std::string> faults;
    for (const char* fault : {"degraded-bandwidth", "route-recovery", "route-unhealthy", "access-timeout"}) {
        if (mask % 4 == 1) faults.emplace_back(fault);
        mask /= 4;
    }
    if (mask % 16 >= 2) faults.emplace_back("misconfigured");
    return faults;
}

std::optional<std::string> cluster_of(const nvmlGpuFabricInfo_v2_t& fabric) {
    if (std::ranges::all_of(fabric.clusterUuid, [](unsigned char byte) { return byte == 0; }))
        return std::nullopt;
    std::string text;
    for (int place = 0; const unsigned char byte : fabric.clusterUuid) {
        text += fmt::format("{}{:02x}", place >= 4 && place <= 10 && place % 2 == 0 ? "-" : "", byte);
        ++place;
    }
    return text;
}

class HealthReader {
public:
    HealthReader(nvmlDevice_t device, Gpu& gpu) : device_(device), gpu_(gpu), health_(gpu.health.emplace()) {}

    void read_ecc() {
        nvmlEnableState_t current{};
        nvmlEnableState_t pending{};
        if (!check_call("ECC mode", ASSAY_NVML(nvmlDeviceGetEccMode)(device_, &current, &pending))) return;
        health_.ecc = current == NVML_FEATURE_ENABLED;
        const auto errors = [&](nvmlMemoryErrorType_t type, nvmlEccCounterType_t since) {
            unsigned long long count = 0;
            const auto result = ASSAY_NVML(nvmlDeviceGetTotalEccErrors)(device_, type, since, &count);
            return check_call("ECC errors", result) ? std::optional<std::int64_t>(count) : std::nullopt;
        };
        health_.corrected = errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
        health_.uncorrected = errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
        health_.lifetime_corrected = errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
        health_.lifetime_uncorrected = errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC);
    }

    void read_rows() {
        unsigned corrected = 0;
        unsigned uncorrected = 0;
        unsigned pending = 0;
        unsigned failed = 0;
        const auto result =
            ASSAY_NVML(nvmlDeviceGetRemappedRows)(device_, &corrected, &uncorrected, &pending, &failed);
        if (!check_call("remapped rows", result)) return;
        health_.remapped_rows = corrected + uncorrected;
        health_.remapped_uncorrected = uncorrected;
        health_.remap_pending = pending != 0;
        health_.remap_failed = failed != 0;
    }

    void read_pages() {
        nvmlEnableState_t pending{};
        if (!check_call("retired pages", ASSAY_NVML(nvmlDeviceGetRetiredPagesPendingStatus)(device_, &pending)))
            return;
        health_.remap_pending = health_.remap_pending == true || pending == NVML_FEATURE_ENABLED;
        for (const unsigned field : {NVML_FI_DEV_RETIRED_SBE, NVML_FI_DEV_RETIRED_DBE}) {
            if (const auto count = field_value(device_, field))
                health_.retired_pages = health_.retired_pages.value_or(0) + *count;
        }
    }

    // Most drivers and GPUs lack one or more of these, and tenants may lack permission to read them.
    void read_flags() {
        if (const auto action = field_value(device_, recovery_action_field)) {
            const auto known = static_cast<std::size_t>(*action);
            health_.recovery_action =
                known < recovery_actions.size() ? recovery_actions.at(known) : std::to_string(*action);
        }
        // Its answer is a structure of one unsigned int.
        const NvmlFunction<nvmlReturn_t(nvmlDevice_t, unsigned*)> unrepairable(
            "nvmlDeviceGetUnrepairableMemoryFlag_v1");
        if (const auto flag = unrepairable.ask(device_)) health_.unrepairable_memory = *flag != 0;
        nvmlEccSramErrorStatus_t sram{.version = nvmlEccSramErrorStatus_v1};
        if (ASSAY_NVML(nvmlDeviceGetSramEccErrorStatus)(device_, &sram) == NVML_SUCCESS)
            health_.sram_threshold_exceeded = sram.bThresholdExceeded != 0;
        const nvmlReturn_t inforom = ASSAY_NVML(nvmlDeviceValidateInforom)(device_);
        if (inforom == NVML_SUCCESS || inforom == NVML_ERROR_CORRUPTED_INFOROM)
            health_.inforom_corrupt = inforom != NVML_SUCCESS;
    }

    void read_links() {
        health_.pcie_replays = ASSAY_NVML(nvmlDeviceGetPcieReplayCounter).ask(device_);
        for (unsigned number = 0; number < NVML_NVLINK_MAX_LINKS; ++number) {
            nvmlEnableState_t state{};
            const nvmlReturn_t result = ASSAY_NVML(nvmlDeviceGetNvLinkState)(device_, number, &state);
            if (result == NVML_ERROR_INVALID_ARGUMENT || !check_call("NVLink state", result)) continue;
            NvLink& link = health_.nvlinks.emplace_back(NvLink{static_cast<int>(number)});
            link.asleep = field_value(device_, NVML_FI_DEV_NVLINK_GET_STATE, number) == link_state_asleep;
            link.up = link.asleep || state == NVML_FEATURE_ENABLED;
            if (link.up) read_link(number, link);
        }
    }

    void read_c2c_links() {
        const auto count = static_cast<unsigned>(field_value(device_, NVML_FI_DEV_C2C_LINK_COUNT).value_or(0));
        for (unsigned number = 0; number < count; ++number) {
            const auto status = field_value(device_, NVML_FI_DEV_C2C_LINK_GET_STATUS, number);
            if (!status) continue;
            C2cLink& link = health_.c2c_links.emplace_back(C2cLink{static_cast<int>(number), *status != 0});
            if (const auto megabytes = field_value(device_, NVML_FI_DEV_C2C_LINK_GET_MAX_BW, number);
                megabytes > 0)
                link.bytes_per_second = static_cast<double>(megabytes.value_or(0)) * 1e6;
        }
    }

    void read_fabric() {
        // Every driver since 550 takes this version, whichever the header prefers.
        nvmlGpuFabricInfo_v2_t fabric{.version = nvmlGpuFabricInfo_v2};
        auto* versioned = reinterpret_cast<nvmlGpuFabricInfoV_t*>(&fabric);
        if (ASSAY_NVML(nvmlDeviceGetGpuFabricInfoV)(device_, versioned) != NVML_SUCCESS) return;
        if (fabric.state == NVML_GPU_FABRIC_STATE_NOT_STARTED) health_.fabric = "not-started";
        if (fabric.state == NVML_GPU_FABRIC_STATE_IN_PROGRESS) health_.fabric = "in-progress";
        if (fabric.state != NVML_GPU_FABRIC_STATE_COMPLETED || fabric.status == NVML_ERROR_NOT_SUPPORTED)
            return;
        if (fabric.status != NVML_SUCCESS) {
            health_.fabric = "failed";
            return;
        }
        health_.fabric_faults = fabric_faults_in(fabric.healthMask);
        health_.fabric = health_.fabric_faults.empty() ? "ready" : "degraded";
        health_.clique = fabric.cliqueId;
        health_.cluster = cluster_of(fabric);
    }

private:
    void read_link(unsigned number, NvLink& link) const {
        if (ASSAY_NVML(nvmlDeviceGetNvLinkRemoteDeviceType).ask(device_, number) ==
            NVML_NVLINK_DEVICE_TYPE_SWITCH) {
            link.remote = "switch";
        } else if (const auto pci = ASSAY_NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2).ask(device_, number)) {
            link.remote = address_of(*pci);
        }
        // Each generation keeps its counters in another place.
        const auto count = [&](nvmlNvLinkErrorCounter_t counter, std::initializer_list<unsigned> fields) {
            std::optional<std::int64_t> value =
                ASSAY_NVML(nvmlDeviceGetNvLinkErrorCounter).ask(device_, number, counter);
            for (const unsigned field : fields) value = value ? value : field_value(device_, field, number);
            return value;
        };
        link.retries = count(NVML_NVLINK_ERROR_DL_REPLAY, {NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY});
        link.recoveries =
            count(NVML_NVLINK_ERROR_DL_RECOVERY, {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, nvlink5_recoveries});
        link.crc_errors =
            count(NVML_NVLINK_ERROR_DL_CRC_FLIT, {NVML_FI_DEV_NVLINK_ERROR_DL_CRC, nvlink5_effective_errors});
        if (const auto in_data = count(NVML_NVLINK_ERROR_DL_CRC_DATA, {}))
            link.crc_errors = link.crc_errors.value_or(0) + *in_data;
        if (const auto packed = field_value(device_, nvlink5_effective_error_rate, number))
            link.bit_error_rate = bit_error_rate(*packed);
        auto megabytes = field_value(device_, NVML_FI_DEV_NVLINK_GET_SPEED, number);
        if (!megabytes) megabytes = field_value(device_, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
        if (megabytes > 0 && !link.asleep)
            link.bytes_per_second = static_cast<double>(megabytes.value_or(0)) * 1e6;
    }

    // Returns whether the call succeeded, and records a failure in `unread`. An unsupported feature is not a
    // failure.
    bool check_call(const std::string& what, nvmlReturn_t result) {
        if (result == NVML_ERROR_GPU_IS_LOST) gpu_.problem = problem_of(result);
        const bool failed = result != NVML_SUCCESS && result != NVML_ERROR_NOT_SUPPORTED;
        if (failed && std::ranges::count(health_.unread, what) == 0) health_.unread.push_back(what);
        return result == NVML_SUCCESS;
    }

    nvmlDevice_t device_;
    Gpu& gpu_;
    GpuHealth& health_;
};

}  // namespace

void read_health(nvmlDevice_t device, Gpu& gpu) {
    HealthReader reader(device, gpu);
    reader.read_ecc();
    reader.read_rows();
    reader.read_pages();
    reader.read_flags();
    reader.read_links();
    reader.read_c2c_links();
    reader.read_fabric();
}

}  // namespace assay::suite
