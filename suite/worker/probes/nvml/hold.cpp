// Keeps the GPUs open for a whole run, and counts their Xid events, which does not need root. Without
// persistence mode, the driver resets a GPU's error counts when its last client exits.
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "report/base/json.h"
#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {
namespace {

constexpr unsigned wait_milliseconds = 100;

class HeldGpu {
public:
    explicit HeldGpu(const std::string& uuid) : check_{.gpu = uuid} {
        std::thread([this, uuid] {
            if (const auto events = subscribe(uuid)) listen(*events);
            const std::lock_guard lock(mutex_);
            check_.xids_watched = false;
            has_ended_ = true;
            changed_.notify_all();
        }).detach();
    }

    void ask() {
        const std::lock_guard lock(mutex_);
        is_drained_ = false;
    }

    // The result includes all events up to the call of `ask`. A GPU that does not answer by `end` counts as not
    // monitored.
    GpuCheck take(std::chrono::steady_clock::time_point end) {
        std::unique_lock lock(mutex_);
        const bool answered = changed_.wait_until(lock, end, [&] { return has_ended_ || is_drained_; });
        GpuCheck check = check_;
        check.xids_watched = check.xids_watched && (answered || !check.xids.empty());
        return check;
    }

private:
    std::optional<nvmlEventSet_t> subscribe(const std::string& uuid) {
        const auto device = ASSAY_NVML(nvmlDeviceGetHandleByUUID).ask(uuid.c_str());
        const auto events = ASSAY_NVML(nvmlEventSetCreate).ask();
        if (!device || !events ||
            ASSAY_NVML(nvmlDeviceRegisterEvents)(*device, nvmlEventTypeXidCriticalError, *events) !=
                NVML_SUCCESS)
            return std::nullopt;
        const std::lock_guard lock(mutex_);
        check_.xids_watched = true;
        return events;
    }

    void listen(nvmlEventSet_t events) {
        for (;;) {
            nvmlEventData_t event{};
            const nvmlReturn_t result = ASSAY_NVML(nvmlEventSetWait_v2)(events, &event, wait_milliseconds);
            if (result != NVML_SUCCESS && result != NVML_ERROR_TIMEOUT) return;
            const std::lock_guard lock(mutex_);
            if (result == NVML_ERROR_TIMEOUT) {
                is_drained_ = true;
                changed_.notify_all();
            } else if (event.eventType == nvmlEventTypeXidCriticalError) {
                count(static_cast<int>(event.eventData));
            }
        }
    }

    void count(int code) {
        const auto known = std::ranges::find(check_.xids, code, &XidCount::code);
        ++(known != check_.xids.end() ? *known : check_.xids.emplace_back(XidCount{code})).count;
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    GpuCheck check_;
    bool is_drained_ = false;
    bool has_ended_ = false;
};

}  // namespace

int hold(const std::vector<std::string>& uuids) {
    block_requests();
    if (start_nvml()) return 1;
    std::list<HeldGpu> gpus(uuids.begin(), uuids.end());
    answer_requests([&] {
        const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
        std::vector<GpuCheck> checks;
        checks.reserve(gpus.size());
        for (HeldGpu& gpu : gpus) gpu.ask();
        for (HeldGpu& gpu : gpus) checks.push_back(gpu.take(end));
        return to_json(checks);
    });
}

}  // namespace assay::suite
