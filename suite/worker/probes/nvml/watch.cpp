// Samples each GPU ten times a second. Writes one line when it is ready, and one for each SIGUSR1, with a
// summary of the samples since the previous line.
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "report/base/json.h"
#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {
namespace {

constexpr auto sampling_period = std::chrono::milliseconds(100);
constexpr unsigned busy_percent = 25;

constexpr std::array<std::pair<unsigned long long, const char*>, 7> slowdowns{{
    {nvmlClocksEventReasonApplicationsClocksSetting, "clock-setting"},
    {nvmlClocksEventReasonSwPowerCap, "power-cap"},
    {nvmlClocksThrottleReasonHwSlowdown, "hardware"},
    {nvmlClocksEventReasonSyncBoost, "sync-boost"},
    {nvmlClocksEventReasonSwThermalSlowdown, "thermal"},
    {nvmlClocksThrottleReasonHwThermalSlowdown, "hardware-thermal"},
    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power-brake"},
}};

class RunningStats {
public:
    void add(std::optional<double> value) {
        if (!value) return;
        sum_ += *value;
        ++count_;
        least = std::min(least.value_or(*value), *value);
        most = std::max(most, value);
    }
    std::optional<double> mean() const { return count_ > 0 ? std::optional(sum_ / count_) : std::nullopt; }

    std::optional<double> least, most;

private:
    double sum_ = 0;
    int count_ = 0;
};

class GpuSampler {
public:
    explicit GpuSampler(const std::string& uuid)
        : uuid_(uuid), device_(ASSAY_NVML(nvmlDeviceGetHandleByUUID).ask(uuid.c_str())) {
        if (!device_) return;
        std::thread([this] {
            for (;;) {
                sample_once(*device_);
                std::unique_lock lock(mutex_);
                ++samples_taken_;
                changed_.notify_all();
                changed_.wait_for(lock, sampling_period, [this] { return std::exchange(asked_, false); });
            }
        }).detach();
    }

    GpuTelemetry take() {
        std::unique_lock lock(mutex_);
        // Take one more sample, so that a probe shorter than the sampling period is covered too.
        asked_ = true;
        changed_.notify_all();
        changed_.wait_for(lock, sampling_period,
                          [this, before = samples_taken_] { return samples_taken_ > before; });
        const SampleTotals totals = std::exchange(totals_, {});
        GpuTelemetry summary = totals.counts;
        const Levels& levels = summary.busy_samples > 0 ? totals.busy : totals.all;
        summary.gpu = uuid_;
        summary.mean_sm_hz = levels.sm_hz.mean();
        summary.min_sm_hz = levels.sm_hz.least;
        summary.mean_memory_hz = levels.memory_hz.mean();
        summary.mean_watts = levels.watts.mean();
        summary.max_watts = totals.all.watts.most;
        return summary;
    }

private:
    struct Levels {
        RunningStats sm_hz, memory_hz, watts;
    };
    struct SampleTotals {
        GpuTelemetry counts;
        Levels all, busy;
    };

    void sample_once(nvmlDevice_t device) {
        const auto sm_hz = times(ASSAY_NVML(nvmlDeviceGetClockInfo).ask(device, NVML_CLOCK_SM), 1e6);
        const auto memory_hz = times(ASSAY_NVML(nvmlDeviceGetClockInfo).ask(device, NVML_CLOCK_MEM), 1e6);
        const auto watts = times(ASSAY_NVML(nvmlDeviceGetPowerUsage).ask(device), 1e-3);
        const auto celsius = times(ASSAY_NVML(nvmlDeviceGetTemperature).ask(device, NVML_TEMPERATURE_GPU), 1);
        const auto memory_celsius = field_value(device, NVML_FI_DEV_MEMORY_TEMP);
        const auto limit = times(ASSAY_NVML(nvmlDeviceGetEnforcedPowerLimit).ask(device), 1e-3);
        const auto reasons = ASSAY_NVML(nvmlDeviceGetCurrentClocksEventReasons).ask(device);
        const auto use = ASSAY_NVML(nvmlDeviceGetUtilizationRates).ask(device);
        const std::optional<int> generation = ASSAY_NVML(nvmlDeviceGetCurrPcieLinkGeneration).ask(device);
        const std::optional<int> width = ASSAY_NVML(nvmlDeviceGetCurrPcieLinkWidth).ask(device);
        if (!reasons) return;  // A sample that cannot show throttling must not count as one without it.

        const std::lock_guard lock(mutex_);
        GpuTelemetry& counts = totals_.counts;
        const auto add_to = [&](Levels& levels) {
            levels.sm_hz.add(sm_hz);
            levels.memory_hz.add(memory_hz);
            levels.watts.add(watts);
        };
        ++counts.samples;
        add_to(totals_.all);
        counts.max_celsius = std::max(counts.max_celsius, celsius);
        // A GPU whose memory has no sensor gives 0.
        if (memory_celsius > 0)
            counts.max_memory_celsius =
                std::max<std::optional<double>>(counts.max_memory_celsius, memory_celsius);
        counts.power_limit_watts = limit;
        counts.pcie_generation = std::max(counts.pcie_generation, generation);
        counts.pcie_width = std::max(counts.pcie_width, width);
        for (const auto& [bit, name] : slowdowns) {
            if ((*reasons & bit) != 0) ++counts.throttled[name];
        }
        if (!use || use->gpu < busy_percent) return;
        ++counts.busy_samples;
        add_to(totals_.busy);
    }

    std::string uuid_;
    std::optional<nvmlDevice_t> device_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool asked_ = false;
    std::int64_t samples_taken_ = 0;
    SampleTotals totals_;
};

}  // namespace

int watch(const std::vector<std::string>& uuids) {
    block_requests();
    if (start_nvml()) return 1;
    std::list<GpuSampler> gpus(uuids.begin(), uuids.end());
    answer_requests([&] {
        std::vector<GpuTelemetry> summaries;
        summaries.reserve(gpus.size());
        for (GpuSampler& gpu : gpus) summaries.push_back(gpu.take());
        return to_json(summaries);
    });
}

}  // namespace assay::suite
