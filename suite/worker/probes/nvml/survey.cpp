// Describes every GPU. Each has its own thread, so a GPU that hangs does not block the others.
#include <condition_variable>
#include <thread>

#include "report/base/json.h"
#include "suite/worker/probes/nvml/health.h"
#include "tuning/host/nvml.h"

namespace assay::suite {
namespace {

std::optional<std::string> virtualization_of(nvmlDevice_t device) {
    const auto mode = ASSAY_NVML(nvmlDeviceGetVirtualizationMode).ask(device);
    if (!mode) return std::nullopt;
    if (mode == NVML_GPU_VIRTUALIZATION_MODE_NONE) return "none";
    if (mode == NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH) return "passthrough";
    return mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU ? "vgpu" : "vgpu-host";
}

std::vector<MigSlice> slices_of(nvmlDevice_t device) {
    std::vector<MigSlice> slices;
    const unsigned most = ASSAY_NVML(nvmlDeviceGetMaxMigDeviceCount).ask(device).value_or(0);
    for (unsigned index = 0; index < most; ++index) {
        const auto handle = ASSAY_NVML(nvmlDeviceGetMigDeviceHandleByIndex).ask(device, index);
        const auto uuid = handle ? ASSAY_NVML(nvmlDeviceGetUUID).text(*handle) : std::nullopt;
        if (!uuid) continue;
        MigSlice& slice = slices.emplace_back(MigSlice{*uuid, ASSAY_NVML(nvmlDeviceGetName).text(*handle)});
        if (const auto sizes = ASSAY_NVML(nvmlDeviceGetAttributes_v2).ask(*handle)) {
            slice.memory_bytes = static_cast<std::int64_t>(sizes->memorySizeMB) * mib;
            slice.compute_slices = sizes->computeInstanceSliceCount;
        }
    }
    return slices;
}

void describe(nvmlDevice_t device, Gpu& gpu) {
    gpu.model = ASSAY_NVML(nvmlDeviceGetName).text(device);
    gpu.serial = ASSAY_NVML(nvmlDeviceGetSerial).text(device);
    gpu.vbios = ASSAY_NVML(nvmlDeviceGetVbiosVersion).text(device);
    if (const auto memory = ASSAY_NVML(nvmlDeviceGetMemoryInfo).ask(device)) gpu.memory_bytes = memory->total;
    gpu.driver_version = ASSAY_NVML(nvmlSystemGetDriverVersion).text();
    if (const auto cuda = ASSAY_NVML(nvmlSystemGetCudaDriverVersion_v2).ask())
        gpu.cuda_version = fmt::format("{}.{}", *cuda / 1000, *cuda % 1000 / 10);
    int major = 0;
    if (const auto minor = ASSAY_NVML(nvmlDeviceGetCudaComputeCapability).ask(device, &major))
        gpu.compute_capability = fmt::format("{}.{}", major, *minor);
    gpu.virtualization = virtualization_of(device);
    if (unsigned mode = 0; ASSAY_NVML(nvmlDeviceGetMigMode).ask(device, &mode))
        gpu.mig = mode == NVML_DEVICE_MIG_ENABLE;
    if (gpu.mig == true) gpu.mig_slices = slices_of(device);
    gpu.memory_celsius_limit =
        times(ASSAY_NVML(nvmlDeviceGetTemperatureThreshold).ask(device, NVML_TEMPERATURE_THRESHOLD_MEM_MAX), 1);
    gpu.power_limit_watts = times(ASSAY_NVML(nvmlDeviceGetEnforcedPowerLimit).ask(device), 1e-3);
    gpu.default_power_limit_watts =
        times(ASSAY_NVML(nvmlDeviceGetPowerManagementDefaultLimit).ask(device), 1e-3);
    gpu.max_sm_hz = times(ASSAY_NVML(nvmlDeviceGetMaxClockInfo).ask(device, NVML_CLOCK_SM), 1e6);
    gpu.max_memory_hz = times(ASSAY_NVML(nvmlDeviceGetMaxClockInfo).ask(device, NVML_CLOCK_MEM), 1e6);
    gpu.memory_bus_bits = ASSAY_NVML(nvmlDeviceGetMemoryBusWidth).ask(device);
    gpu.pcie = {ASSAY_NVML(nvmlDeviceGetCurrPcieLinkGeneration).ask(device),
                ASSAY_NVML(nvmlDeviceGetCurrPcieLinkWidth).ask(device),
                ASSAY_NVML(nvmlDeviceGetMaxPcieLinkGeneration).ask(device),
                ASSAY_NVML(nvmlDeviceGetMaxPcieLinkWidth).ask(device)};
    read_health(device, gpu);
}

// Shared with threads that may outlive the survey.
class SurveyResults : public std::enable_shared_from_this<SurveyResults> {
public:
    // `find` gives a device's handle. `address` is empty unless it is known already.
    void ask(const std::string& address, const std::function<nvmlReturn_t(nvmlDevice_t*)>& find,
             double seconds) {
        const std::lock_guard lock(mutex_);
        const GpuProblem no_answer{Cause::internal,
                                   fmt::format("its driver did not answer in {:.0f} s", seconds)};
        gpus_.push_back({.address = address, .vendor = "NVIDIA", .problem = no_answer});
        ++waiting_;
        std::thread([self = shared_from_this(), place = gpus_.size() - 1, gpu = gpus_.back(), find] {
            self->examine(place, gpu, find);
        }).detach();
    }

    // Returns the GPUs whose PCI address is known.
    std::vector<Gpu> await(std::chrono::steady_clock::time_point end) {
        std::unique_lock lock(mutex_);
        answered_.wait_until(lock, end, [&] { return waiting_ == 0; });
        std::vector<Gpu> gpus = gpus_;
        std::erase_if(gpus, [](const Gpu& gpu) { return gpu.address.empty(); });
        return gpus;
    }

private:
    void examine(std::size_t place, Gpu gpu, const std::function<nvmlReturn_t(nvmlDevice_t*)>& find) {
        nvmlDevice_t device{};
        nvmlPciInfo_t pci{};
        nvmlReturn_t result = find(&device);
        if (result == NVML_SUCCESS) result = ASSAY_NVML(nvmlDeviceGetPciInfo_v3)(device, &pci);
        if (result == NVML_SUCCESS) {
            gpu.address = address_of(pci);
            gpu.device_id = fmt::format("{:04x}", pci.pciDeviceId >> 16U);
            gpu.uuid = ASSAY_NVML(nvmlDeviceGetUUID).text(device);
            publish(place, gpu, 0);
            gpu.problem.reset();
            if (!gpu.uuid) gpu.problem = {Cause::device_absent, "NVIDIA's driver reports no UUID for it"};
            describe(device, gpu);
        } else {
            gpu.problem = problem_of(result);
        }
        publish(place, gpu, 1);
    }

    void publish(std::size_t place, const Gpu& gpu, int finished) {
        const std::lock_guard lock(mutex_);
        gpus_[place] = gpu;
        waiting_ -= finished;
        answered_.notify_all();
    }

    std::mutex mutex_;
    std::condition_variable answered_;
    std::vector<Gpu> gpus_;
    int waiting_ = 0;
};

}  // namespace

int survey(double seconds, const std::vector<std::string>& addresses) {
    const auto in = [](double span) {
        return std::chrono::steady_clock::now() + std::chrono::milliseconds(static_cast<int>(span * 1000));
    };
    const auto end = in(seconds);
    GpuSurvey found{.problem = start_nvml()};
    if (!found.problem) {
        const auto listed = std::make_shared<SurveyResults>();
        const unsigned count = ASSAY_NVML(nvmlDeviceGetCount_v2).ask().value_or(0);
        for (unsigned index = 0; index < count; ++index) {
            listed->ask(
                "", [index](auto* device) { return ASSAY_NVML(nvmlDeviceGetHandleByIndex_v2)(index, device); },
                seconds);
        }
        found.gpus = listed->await(end);
        // A GPU that has fallen off the bus has an index but no address. Looking it up by address returns the
        // reason.
        const auto missing = std::make_shared<SurveyResults>();
        for (const std::string& address : addresses) {
            if (std::ranges::count(found.gpus, address, &Gpu::address) > 0) continue;
            missing->ask(
                address,
                [address](auto* device) {
                    return ASSAY_NVML(nvmlDeviceGetHandleByPciBusId_v2)(address.c_str(), device);
                },
                seconds);
        }
        for (const Gpu& gpu : missing->await(std::max(end, in(1)))) found.gpus.push_back(gpu);
    }
    fmt::print("{}\n", to_json(found));
    return 0;
}

}  // namespace assay::suite
