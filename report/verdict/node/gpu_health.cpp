// A GPU's memory, cooling and power, as NVML reports them. Only new errors reject.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/log_rules.h"

namespace assay::report {
namespace {

struct Slowdown {
    const char* reason;
    const char* rule;
    double rejecting_share;  // Fraction of a probe's samples. Below this, it is a warning.
    int rejecting_samples;   // Each sample is 0.1 s. With fewer, the verdict is incomplete.
    const char* what;
    const char* remedy;
};

// The power cap is not listed, because a healthy GPU reaches it in any large GEMM. The driver also raises
// "hardware" for a moment when it changes the clock.
constexpr std::array gpu_slowdowns{
    Slowdown{"hardware-thermal", "gpu-thermal-throttling", 0, 3,
             "this GPU was so hot that its hardware cut the clock",
             "Check its heat sink, the fans and the air or coolant that reaches it."},
    Slowdown{"thermal", "gpu-thermal-throttling", 0.1, 20, "this GPU lowered its clock because of heat",
             "Check its heat sink, the fans and the air or coolant that reaches it."},
    Slowdown{"power-brake", "gpu-power-brake", 0, 3, "the power supply's brake signal slowed this GPU down",
             "Check the power supplies and their feeds."},
    Slowdown{"hardware", "gpu-slowdown", 0.25, 20, "this GPU's hardware cut the clock",
             "Check its cooling and its power cables."},
};

class GpuHealthRules {
public:
    GpuHealthRules(const Report& report, const Gpu& gpu, Findings& findings)
        : report_(report), gpu_(gpu), findings_(findings) {}

    void check_presence() {
        const auto after = std::ranges::find(report_.gpus_after, gpu_.subject(), &GpuCheck::gpu);
        const std::optional<GpuProblem> problem = after == report_.gpus_after.end()
                                                      ? GpuProblem{Cause::internal, "it was not checked"}
                                                      : after->problem;
        if (!problem) return;
        if (problem->means_lost()) {
            add("gpu-vanished", Severity::reject, "This GPU was lost during the run: " + problem->reason,
                "Reseat or replace the GPU, and check its power cables.");
        } else {
            add("gpu-unread", Severity::incomplete,
                "This GPU's health after the run is unknown: " + problem->reason,
                "Look for NVRM in the kernel log, and run again.");
        }
    }

    void check_memory(const GpuHealth& before, const GpuHealth& after) {
        const auto gained = [&](std::optional<std::int64_t> GpuHealth::* count) -> std::size_t {
            return before.*count && after.*count > before.*count ? *(after.*count) - *(before.*count) : 0;
        };
        const std::size_t uncorrected =
            std::max(gained(&GpuHealth::uncorrected), gained(&GpuHealth::lifetime_uncorrected));
        const std::size_t corrected =
            std::max(gained(&GpuHealth::corrected), gained(&GpuHealth::lifetime_corrected));
        const char* replace = "Have the GPU replaced.";
        if (uncorrected > 0) {
            add("gpu-ecc", Severity::reject,
                counted(uncorrected, "uncorrectable memory error") + " during the run", replace);
        } else if (before.uncorrected > 0) {
            add("gpu-ecc", Severity::incomplete,
                "This GPU has had an uncorrectable memory error since its last reset",
                "Reset the GPU or reboot, and run again.");
        } else if (corrected > 0) {
            add("gpu-ecc", corrected >= limits::corrected_errors ? Severity::incomplete : Severity::warning,
                counted(corrected, "corrected memory error") + " during the run",
                "Run the burn-in plan. If the errors continue, have the GPU replaced.");
        }
        if (before.remap_failed == true || after.remap_failed == true) {
            add("gpu-row-remap", Severity::reject, "This GPU failed to remap a bad memory row", replace);
        } else if (after.remapped_uncorrected >= limits::uncorrectable_remaps ||
                   after.retired_pages >= limits::retired_pages) {
            add("gpu-row-remap", Severity::reject, "This GPU has used up the spare rows or pages of its memory",
                replace);
        } else if (gained(&GpuHealth::remapped_rows) + gained(&GpuHealth::retired_pages) > 0 ||
                   (after.remap_pending == true && before.remap_pending == false)) {
            add("gpu-row-remap", Severity::reject, "A row of this GPU's memory failed during the run", replace);
        } else if (before.remap_pending == true) {
            add("gpu-row-remap", Severity::incomplete,
                "This GPU has a bad memory row that is waiting to be remapped",
                "Reset the GPU or reboot, and run again.");
        }
        if (before.ecc == false) {
            add("gpu-ecc-off", Severity::incomplete, "ECC is off, so this GPU's memory errors are not counted",
                "Turn it on with 'nvidia-smi -e 1' and reboot.");
        }
        if (const auto& unread = before.unread.empty() ? after.unread : before.unread; !unread.empty()) {
            add("gpu-unread", gpu_.slice ? Severity::warning : Severity::incomplete,
                "Some of this GPU's health data could not be read: " + some_of(unread),
                "Run as root, or update the driver.");
        }
    }

    void check_flags(const GpuHealth& before, const GpuHealth& after) {
        const auto is_set = [&](std::optional<bool> GpuHealth::* flag) {
            return before.*flag == true || after.*flag == true;
        };
        const char* replace = "Have the GPU replaced.";
        if (is_set(&GpuHealth::unrepairable_memory))
            add("gpu-unrepairable", Severity::reject,
                "The driver reports that this GPU's memory cannot be repaired", replace);
        if (is_set(&GpuHealth::sram_threshold_exceeded))
            add("gpu-unrepairable", Severity::reject,
                "This GPU has had more uncorrectable SRAM errors than NVIDIA allows", replace);
        if (is_set(&GpuHealth::inforom_corrupt))
            add("gpu-inforom", Severity::reject,
                "This GPU's InfoROM, which stores its error history, is corrupt",
                "Have the InfoROM flashed again, or the GPU replaced.");
        const bool is_old = before.recovery_action.value_or("none") != "none";
        if (const std::string action = (is_old ? before : after).recovery_action.value_or("none");
            action != "none") {
            add("gpu-recovery", Severity::incomplete,
                fmt::format("{} the run, the driver asked for the recovery action '{}'",
                            is_old ? "Before" : "During", action),
                "Reboot, and run again. If it happens again, have the GPU replaced.");
        }
    }

    // Skips an Xid that is also in the kernel log, since the log's finding has more detail.
    void check_xids() {
        const auto after = std::ranges::find(report_.gpus_after, gpu_.subject(), &GpuCheck::gpu);
        if (after == report_.gpus_after.end()) return;
        for (const XidCount& xid : after->xids) {
            const auto reports_this_xid = [&](const LoggedEvent& event) {
                const auto logged = event.during ? meaning_of(report_, event.origin, event.text) : std::nullopt;
                return logged && logged->subject == gpu_.subject() &&
                       logged->what.starts_with(fmt::format("Xid {},", xid.code));
            };
            if (std::ranges::any_of(report_.health.events, reports_this_xid)) continue;
            const LogMeaning meaning = meaning_of_xid(xid.code, "");
            add(meaning.rule.c_str(), meaning.during.value_or(Severity::warning),
                fmt::format("{}, during the run ({})", meaning.what,
                            counted(static_cast<std::size_t>(xid.count), "event")),
                meaning.remedy);
        }
    }

    void check_load() {
        const double hottest_allowed = gpu_.memory_celsius_limit.value_or(limits::gpu_memory_celsius);
        const GpuTelemetry* hottest = nullptr;
        for (const GpuTelemetry& t : report_.gpu_telemetry) {
            if (t.gpu != gpu_.subject()) continue;
            if (hottest == nullptr || t.max_memory_celsius > hottest->max_memory_celsius) hottest = &t;
            if (t.probe != probes::gpu_power || !t.max_watts ||
                *t.max_watts >= limits::power_reached * t.power_limit_watts.value_or(0))
                continue;
            add("gpu-power-low", Severity::warning,
                fmt::format("During gpu.power, this GPU drew at most {:.0f} W of its {:.0f} W limit",
                            *t.max_watts, t.power_limit_watts.value_or(0)),
                "No action is needed if it met its pass marks. The power supplies were tested only up to that "
                "load.");
        }
        if (hottest == nullptr || hottest->max_memory_celsius <= hottest_allowed) return;
        add("gpu-memory-hot", Severity::incomplete,
            fmt::format("During {}, this GPU's memory reached {:.0f} C, and its limit is {:.0f} C",
                        hottest->probe, hottest->max_memory_celsius.value_or(0), hottest_allowed),
            "Check its heat sink, and the air or coolant that reaches it.");
    }

    void check_history(const GpuHealth& before) {
        const std::int64_t errors = before.lifetime_uncorrected.value_or(0);
        const std::int64_t lost = before.remapped_rows.value_or(0) + before.retired_pages.value_or(0);
        const bool is_long = errors >= limits::lifetime_uncorrected || lost >= limits::lost_rows_or_pages;
        if (!is_long && errors == 0) return;
        add("gpu-memory-history", is_long ? Severity::incomplete : Severity::warning,
            fmt::format("Over its lifetime, this GPU has had {}, and has lost {} rows or pages of memory",
                        counted(static_cast<std::size_t>(errors), "uncorrectable memory error"), lost),
            "Ask for NVIDIA's field diagnostic, or for another GPU.");
    }

    void check_throttling() {
        std::vector<const GpuTelemetry*> watched;
        for (const GpuTelemetry& t : report_.gpu_telemetry) {
            if (t.gpu == gpu_.subject() && t.samples > 0) watched.push_back(&t);
        }
        if (watched.empty() && !report_.run.imported.empty()) return;
        if (watched.empty()) {
            return add("gpu-unread", severity_if_unread(gpu_),
                       "This GPU's clocks, temperature and throttling could not be read",
                       "Update the driver, and run again.");
        }
        for (const Slowdown& slowdown : gpu_slowdowns) {
            const auto count = [&](const GpuTelemetry* t) {
                return t->throttled.contains(slowdown.reason) ? t->throttled.at(slowdown.reason) : 0;
            };
            const auto share = [&](const GpuTelemetry* t) {
                return static_cast<double>(count(t)) / t->samples;
            };
            const auto severity = [&](const GpuTelemetry* t) {
                const int fewest = std::min(limits::fewest_throttled_samples, t->samples);
                if (count(t) < fewest || share(t) < slowdown.rejecting_share) return Severity::warning;
                return count(t) >= slowdown.rejecting_samples ? Severity::reject : Severity::incomplete;
            };
            const GpuTelemetry* worst = std::ranges::min(
                watched, {}, [&](const GpuTelemetry* t) { return std::pair(severity(t), -share(t)); });
            if (count(worst) == 0) continue;
            add(slowdown.rule, severity(worst),
                fmt::format("For {:.0f}% of {}, {}{}", 100 * share(worst), worst->probe, slowdown.what,
                            worst->max_celsius ? fmt::format(" (up to {:.0f} C)", *worst->max_celsius) : ""),
                slowdown.remedy);
            if (severity(worst) == Severity::reject) break;  // The later reasons follow from the earlier.
        }
    }

    void check_power_limit() {
        if (!is_power_capped(gpu_)) return;
        add("gpu-power-limit", Severity::incomplete,
            fmt::format("This GPU's power limit is {:.0f} W, below its default of {:.0f} W",
                        gpu_.power_limit_watts.value_or(0), gpu_.default_power_limit_watts.value_or(0)),
            "Ask the provider to restore the default limit.");
    }

private:
    void add(const char* rule, Severity severity, const std::string& message, const std::string& remedy) {
        findings_.push_back({rule, severity, gpu_.subject(), message, remedy, FindingSource::counters});
    }

    const Report& report_;
    const Gpu& gpu_;
    Findings& findings_;
};

}  // namespace

// The host of a vGPU or a MIG slice hides this data, so a second run would not help.
Severity severity_if_unread(const Gpu& gpu) {
    return gpu.virtualization == "vgpu" || gpu.slice ? Severity::warning : Severity::incomplete;
}

const GpuHealth* health_after(const Report& report, const Gpu& gpu) {
    const auto after = std::ranges::find(report.gpus_after, gpu.subject(), &GpuCheck::gpu);
    return after != report.gpus_after.end() && after->health && !after->problem ? &*after->health : nullptr;
}

void check_gpu_health(const Report& report, const Gpu& gpu, Findings& findings) {
    if (!gpu.health) return;  // The results were imported, or NVML was not used.
    GpuHealthRules rules(report, gpu, findings);
    if (report.run.imported.empty()) rules.check_presence();
    rules.check_history(*gpu.health);
    const GpuHealth* after = health_after(report, gpu);
    rules.check_memory(*gpu.health, after != nullptr ? *after : *gpu.health);
    rules.check_flags(*gpu.health, after != nullptr ? *after : *gpu.health);
    rules.check_xids();
    rules.check_throttling();
    rules.check_load();
    rules.check_power_limit();
}

}  // namespace assay::report
