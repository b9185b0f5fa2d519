// Counters and states, before and after the run. Only what changed in between is new.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// Which amount is compared with the thresholds: the change during the run, the value before it, or the higher
// of the two readings.
enum class Read { rise, fall, earlier, level };

// The smallest amounts that warn, make the verdict incomplete, and reject. 0 means never.
struct GaugeThresholds {
    std::int64_t warn, incomplete, reject;
    double per_hours = 0;  // In a run longer than this, the last two grow with its length.
};

struct GaugeRule {
    const char* gauge;
    Read read;
    GaugeThresholds thresholds;
    const char* rule;
    const char* what;
    const char* remedy;
    std::int64_t ceiling = 0;  // The value at which the counter saturates.
};

const std::vector<GaugeRule>& gauge_rules() {
    using enum Read;
    constexpr const char* reseat = "Reseat or replace this device, its riser and its cable.";
    constexpr const char* module = "Replace this memory module.";
    constexpr const char* disk = "Replace this disk.";
    constexpr const char* airflow = "Check the fans, the airflow and the heat sink.";
    constexpr const char* cable = "Clean or replace this port's cable and transceivers.";
    constexpr const char* gpu = "Have the GPU replaced.";
    constexpr const char* gpu_reset = "Reboot, and run again. If it happens again, have the GPU replaced.";
    constexpr const char* baseboard = "Reseat the GPU, and have its baseboard checked.";
    // clang-format off
    static const std::vector<GaugeRule> rules{
        {"present", fall, {0, 0, 1}, "device-vanished", "This device disappeared during the run", reseat},
        {"attached", fall, {0, 1, 0}, "device-vanished", "This device disappeared during the run",
         "If somebody detached it, run again. Otherwise, replace it."},
        {"pcie.width", fall, {0, 0, 1}, "pcie-narrow", "The PCIe link lost lanes", reseat},
        {"pcie.megatransfers", fall, {0, 1, 0}, "pcie-slow", "The PCIe link slowed down", reseat},
        {"aer.fatal", rise, {0, 0, 1}, "pcie-error", "New fatal PCIe errors", reseat},
        {"aer.non-fatal", rise, {0, 0, 1}, "pcie-error", "New uncorrected PCIe errors", reseat},
        {"aer.status", level, {0, 1, 0}, "pcie-error", "This device has flagged uncorrected PCIe errors", reseat},
        {"aer.corrected", rise, {1, 0, 100, 1}, "pcie-corrected", "New corrected PCIe errors", reseat},
        {"edac.uncorrected", rise, {0, 0, 1}, "memory-error", "New uncorrected memory errors", module},
        {"edac.uncorrected", earlier, {0, 1, 0}, "memory-error", "Uncorrected memory errors since boot",
         "Reboot, and run a burn-in."},
        {"edac.corrected", rise, {1, 0, 100, 24}, "memory-corrected", "New corrected memory errors", module},
        {"memory.poisoned-bytes", rise, {0, 0, 1}, "memory-error", "The kernel took more faulty memory out of use",
         "Find the memory module in the BMC's log, and replace it."},
        {"cpu.machine-checks", rise, {0, 0, 1}, "machine-check", "New machine-check exceptions",
         "Decode the machine-check record, and replace the CPU or memory module that it names."},
        {"cpu.thermal-throttles", rise, {1, 0, 10, 1}, "cpu-throttled", "The CPU was thermally throttled", airflow},
        {"cpu.power-limits", rise, {1, 0, 0}, "cpu-power-limited", "The CPU reached its power limit",
         "No action is needed if that limit is intended."},
        {"nvme.critical-warning", level, {0, 0, 1}, "disk-failing",
         "This drive reports low spare capacity, degraded reliability or a failed memory backup", disk},
        {"nvme.temperature-warning", level, {0, 1, 0}, "disk-hot", "This drive is past a temperature threshold", airflow},
        {"nvme.dead", level, {0, 0, 1}, "disk-failing", "The kernel has marked this drive's controller as dead", disk},
        {"nvme.media-errors", rise, {0, 0, 1}, "disk-error", "New media errors", disk},
        {"nvme.percent-used", level, {50, 80, 100}, "disk-worn", "This drive has used much of its rated write endurance", disk},
        {"nvme.warm-minutes", rise, {1, 0, 0}, "disk-hot", "This drive ran above its warning temperature", airflow},
        {"nvme.hot-minutes", rise, {0, 0, 1}, "disk-hot", "This drive ran above its critical temperature", airflow},
        {"amdgpu.uncorrected", rise, {0, 0, 1}, "gpu-ecc", "New uncorrected errors on this GPU", gpu},
        {"amdgpu.uncorrected", earlier, {0, 1, 0}, "gpu-ecc", "Uncorrected errors since the driver was loaded", gpu_reset},
        {"amdgpu.deferred", rise, {0, 0, 1}, "gpu-ecc", "New uncorrected errors, in data that was not yet used", gpu},
        {"amdgpu.deferred", earlier, {0, 1, 0}, "gpu-ecc", "Uncorrected errors since the driver was loaded", gpu_reset},
        {"amdgpu.corrected", rise, {1, limits::corrected_errors, 0}, "gpu-ecc", "New corrected errors on this GPU",
         "Run a burn-in. If the count keeps rising, have the GPU replaced."},
        {"amdgpu.bad-pages", rise, {0, 0, 1}, "gpu-row-remap", "A page of this GPU's memory went bad during the run", gpu},
        {"amdgpu.bad-pages", earlier, {1, limits::lost_rows_or_pages, 0}, "gpu-memory-history",
         "This GPU has retired pages of its memory", "Ask the provider for this GPU's history, and run a burn-in."},
        {"amdgpu.pending-pages", earlier, {0, 1, 0}, "gpu-row-remap", "A bad page is waiting to be retired", gpu_reset},
        {"amdgpu.unretired-pages", level, {0, 0, 1}, "gpu-row-remap", "The driver failed to retire a bad page", gpu},
        {"amdgpu.xgmi-uncorrected", rise, {0, 0, 1}, "xgmi-errors", "New uncorrected errors on this GPU's XGMI links", baseboard},
        {"amdgpu.xgmi-uncorrected", earlier, {0, 1, 0}, "xgmi-errors", "Uncorrected XGMI errors since the driver was loaded", gpu_reset},
        {"amdgpu.xgmi-deferred", rise, {0, 0, 1}, "xgmi-errors", "New uncorrected errors on this GPU's XGMI links", baseboard},
        {"amdgpu.xgmi-corrected", rise, {1, 100, 0, 1}, "xgmi-errors", "New corrected errors on this GPU's XGMI links", baseboard},
        {"amdgpu.hot-readings", rise, {0, 1, 3, 1}, "gpu-hot", "This GPU reached its critical temperature", airflow},
        {"rdma.linked", fall, {0, 0, 1}, "port-lost", "This port lost its link", cable},
        {"rdma.megabits", fall, {0, 0, 1}, "port-rate", "The link came back at a lower rate", cable},
        {"rdma.link_downed", rise, {0, 1, 3, 12}, "port-flapped", "The link went down", cable, 255},
        {"rdma.link_error_recovery", rise, {1, 0, 3, 1}, "port-errors", "The link had to recover from errors", cable, 255},
        {"rdma.local_link_integrity_errors", rise, {0, 1, 3, 12}, "port-errors", "New link integrity errors", cable, 15},
        {"rdma.symbol_error", rise, {1, 0, 100, 1}, "port-errors", "New symbol errors", cable, 65535},
        {"rdma.port_rcv_errors", rise, {1, 0, 100, 1}, "port-errors", "New damaged packets", cable, 65535},
        {"rdma.excessive_buffer_overrun_errors", rise, {1, 0, 0}, "port-errors", "New buffer overruns", cable, 15},
    };
    // clang-format on
    return rules;
}

std::int64_t amount_of(const Counter& gauge, Read read) {
    if (read == Read::level) return std::max(gauge.before.value_or(0), gauge.after.value_or(0));
    if (read == Read::earlier) return gauge.before.value_or(0);
    if (!gauge.before || !gauge.after) return 0;
    if (read == Read::fall) return *gauge.before - *gauge.after;
    // A counter that went down was cleared meanwhile, so all that it holds is new.
    return *gauge.after >= *gauge.before ? *gauge.after - *gauge.before : *gauge.after;
}

std::optional<Severity> severity_at(const GaugeThresholds& thresholds, std::int64_t amount, double seconds) {
    const double spans = thresholds.per_hours > 0 ? std::max(1.0, seconds / 3600 / thresholds.per_hours) : 1;
    const auto reaches = [&](std::int64_t threshold) {
        return threshold > 0 && static_cast<double>(amount) >= static_cast<double>(threshold) * spans;
    };
    if (reaches(thresholds.reject)) return Severity::reject;
    if (reaches(thresholds.incomplete)) return Severity::incomplete;
    // An amount that is too small to fail such a long run still gets a warning.
    const std::int64_t least = thresholds.warn > 0 ? thresholds.warn : thresholds.incomplete;
    return least > 0 && amount >= least ? std::optional(Severity::warning) : std::nullopt;
}

// A NIC's setting has a target such as "nic:eth0/rx-ring", and a binding to DPDK has the NIC's PCI address.
bool can_reset(const Report& report, const Change& change, const RdmaPort& port) {
    if (!change.took_effect()) return false;
    if (change.knob == "dpdk-nic") return pci_address_of(report, change.target) == port.address;
    if (!change.target.starts_with("nic:") || change.knob == "nic-interrupts") return false;
    const std::string nic = change.target.substr(4, change.target.find('/') - 4);
    return nic == port.interface || (port.address && pci_address_of(report, nic) == port.address);
}

// Tuning a NIC, or binding it to DPDK, can reset its Ethernet port: once for the change and once to undo it,
// and in a trial once more for each pair of measurements.
std::int64_t own_resets(const Report& report, const Counter& gauge) {
    const RdmaPort* port = find_port(report, gauge.subject);
    if (port == nullptr || port->link_layer != "Ethernet") return 0;
    std::int64_t resets = 0;
    for (const Change& change : report.tuning) {
        if (!can_reset(report, change, *port)) continue;
        const auto trial = std::ranges::find(report.trials, change.trial.value_or(""), &Trial::name);
        resets += 2 + (trial != report.trials.end() ? trial->pairs : 0);
    }
    return resets;
}

std::string shown_count(const std::optional<std::int64_t>& count) {
    return count ? std::to_string(*count) : "unread";
}

}  // namespace

void check_gauges(const Report& report, Findings& findings) {
    for (const Counter& gauge : report.health.gauges) {
        const std::string subject = subject_at(report, gauge.subject);
        const std::string readings = fmt::format("{} was {} before the run and {} after", gauge.name,
                                                 shown_count(gauge.before), shown_count(gauge.after));
        for (const GaugeRule& rule : gauge_rules()) {
            if (gauge.name != rule.gauge) continue;
            const std::int64_t resets = own_resets(report, gauge);
            const std::int64_t ours = gauge.name == "rdma.link_downed" ? resets : 0;
            auto severity =
                severity_at(rule.thresholds, amount_of(gauge, rule.read) - ours, report.run.seconds);
            // The link may still have been training when it was read.
            if (severity && resets > 0 && rule.read == Read::fall) severity = Severity::incomplete;
            if (severity) {
                findings.push_back({rule.rule, *severity, subject, fmt::format("{}: {}", rule.what, readings),
                                    rule.remedy, FindingSource::counters});
            } else if (rule.ceiling > 0 && gauge.before == rule.ceiling && gauge.after == rule.ceiling) {
                findings.push_back({"counter-full", Severity::incomplete, subject,
                                    "This counter is at its maximum, so it cannot show new errors: " + readings,
                                    "Clear the port's counters with perfquery -R, and run again.",
                                    FindingSource::counters});
            }
        }
    }
}

}  // namespace assay::report
