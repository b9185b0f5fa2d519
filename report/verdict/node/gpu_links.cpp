// A GPU's PCIe link under load, its NVLinks, and the fabric behind them.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/limits.h"

namespace assay::report {
namespace {

int links_up(const GpuHealth& health) {
    return static_cast<int>(std::ranges::count(health.nvlinks, true, &NvLink::up));
}

// A module on a baseboard always has its links wired. A card has them only where someone fitted a bridge.
bool is_on_a_baseboard(const Report& report, const Gpu& gpu) {
    const std::string model = gpu.model.value_or("");
    if (contains(model, "PCI") || contains(model, "NVL") || contains(model, "GH200")) return false;
    return has_nvswitches(report) ||
           std::ranges::any_of(std::array{"SXM", "HBM3", "H200", "B200", "B300"},
                               [&](const char* word) { return contains(model, word); });
}

class GpuLinkRules {
public:
    GpuLinkRules(const Report& report, const Gpu& gpu, Findings& findings)
        : report_(report), gpu_(gpu), findings_(findings) {
        for (const Gpu& other : report.inventory.gpus) {
            if (&other != &gpu && other.model == gpu.model && other.health && !other.problem && !other.left_out)
                peers_.push_back(&other);
        }
    }

    void check_pcie() {
        const GpuTelemetry link = loaded_link(report_, gpu_);
        if (!link.pcie_generation || !link.pcie_width || !gpu_.pcie.max_generation || !gpu_.pcie.max_width) {
            if (link.samples == 0) return;  // That has a finding of its own.
            return add("gpu-unread", severity_if_unread(gpu_),
                       "The driver does not report the current or the maximum speed of this GPU's PCIe link",
                       "Run as root, or update the driver.");
        }
        // In a VM, the slot's values come from the hypervisor and are not real.
        const bool real = report_.node.platform.kind == PlatformKind::bare_metal;
        const auto lower_of = [&](std::optional<int> own, std::optional<int> slot) {
            return own && real && slot > 0 ? std::min(own, slot) : own;
        };
        const auto generation = lower_of(gpu_.pcie.max_generation, gpu_.pcie.slot_generation);
        const auto width = lower_of(gpu_.pcie.max_width, gpu_.pcie.slot_width);
        const bool slow = link.pcie_generation < generation;
        const bool narrow = link.pcie_width < width;
        if (!slow && !narrow) return;
        if (link.busy_samples < fewest_busy_samples) {
            return add(
                "gpu-unread", Severity::incomplete,
                fmt::format(
                    "This GPU's PCIe link was at Gen{} x{}, but the load was too brief to judge the link",
                    *link.pcie_generation, *link.pcie_width),
                "Run again, with gpu.transfer and a longer plan.");
        }
        const bool others_are_wider = std::ranges::any_of(peers_, [&](const Gpu* other) {
            return loaded_link(report_, *other).pcie_width > link.pcie_width;
        });
        const bool proven = slow || (real && gpu_.pcie.slot_width > 0) || others_are_wider;
        add("gpu-pcie-link", proven ? Severity::reject : Severity::warning,
            fmt::format("Under load, this GPU's PCIe link ran at Gen{} x{}, but it should reach Gen{} x{}",
                        *link.pcie_generation, *link.pcie_width, generation.value_or(0), width.value_or(0)),
            proven ? "Reseat the GPU and its riser, and check the slot's setting in the firmware."
                   : "Ask the provider how many lanes its slot has.");
    }

    // Fabric Manager brings the links up, so without it they are down through no fault of the node.
    bool check_fabric() {
        const GpuHealth* after = health_after(report_, gpu_);
        const MaybeText& state = (after != nullptr ? *after : *gpu_.health).fabric;
        const bool cuda_worked = std::ranges::any_of(report_.measurements, [&](const Measurement& m) {
            return m.measured() && is_gpu_probe(m.probe) &&
                   (contains(m.subject, gpu_.subject()) || m.subject == whole_node);
        });
        const bool refused = std::ranges::any_of(report_.measurements, [](const Measurement& m) {
            return contains(m.reason.value_or(""), "(CUDA error 802)");
        });
        if (state == "failed" ||
            (!cuda_worked && (refused || (state && state != "ready" && state != "degraded")))) {
            add("gpu-fabric", Severity::incomplete,
                "This GPU's NVSwitch fabric state is: " + state.value_or("not ready"),
                rebuild_or(report_, true,
                           "Start the Fabric Manager version that matches the driver. B200 and later also need "
                           "nvlsm."));
            return false;
        }
        return cuda_worked;
    }

    void check_nvlink_states() {
        const GpuHealth& before = *gpu_.health;
        const GpuHealth* after = health_after(report_, gpu_);
        const int up = links_up(after != nullptr ? *after : before);
        int best = 0;
        for (const Gpu* other : peers_) best = std::max(best, links_up(*other->health));
        const bool wired = is_on_a_baseboard(report_, gpu_);
        const bool switched = std::ranges::count(before.nvlinks, "switch", &NvLink::remote) > 0;
        const bool reduced =
            contains(gpu_.model.value_or(""), "800");  // Models for export have links fused off.
        const auto down = [&](Severity severity, const std::string& message) {
            add("nvlink-down", severity, message,
                "Reseat the GPU or its bridge. If a link stays down, have the board replaced.");
        };
        if (up < links_up(before)) {
            down(Severity::reject, counted(links_up(before) - up, "NVLink") + " went down during the run");
        } else if (up < best) {
            down(wired || up > 0 ? Severity::reject : Severity::warning,
                 fmt::format("This GPU has {} up, but an identical GPU has {}", counted(up, "NVLink"), best));
        } else if (up == 0 && wired && !peers_.empty() && gpu_.virtualization != "vgpu") {
            // Some clouds load the driver with NVreg_NvLinkDisable=1.
            if (before.nvlinks.empty() || report_.node.platform.kind != PlatformKind::bare_metal) {
                return add("nvlink-off", Severity::incomplete,
                           "This GPU has no NVLink up, although its model has NVLink",
                           "Load the driver without NVreg_NvLinkDisable, or ask the provider for NVLink.");
            }
            down(Severity::reject, "All of this GPU's NVLinks are down");
        } else if (up > 0 && up < std::ssize(before.nvlinks) && !reduced) {
            // Without a switch, the others may lead to GPUs that this VM was not given.
            const bool proven = switched || (wired && report_.node.platform.kind == PlatformKind::bare_metal);
            down(proven ? Severity::reject : Severity::warning,
                 fmt::format("Only {} of this GPU's {} NVLinks are up", up, before.nvlinks.size()));
        }
    }

    void check_nvlink_speeds() {
        double best = 0;
        std::vector<const Gpu*> all = peers_;
        all.push_back(&gpu_);
        for (const Gpu* gpu : all) {
            for (const NvLink& link : gpu->health->nvlinks)
                best = std::max(best, link.bytes_per_second.value_or(0));
        }
        const GpuHealth* after = health_after(report_, gpu_);
        for (const NvLink& link : (after != nullptr ? *after : *gpu_.health).nvlinks) {
            if (!link.bytes_per_second || *link.bytes_per_second >= limits::nvlink_speed_of_peers * best)
                continue;
            add("nvlink-speed", Severity::reject,
                fmt::format("NVLink {} runs at {}, but identical links run at {}", link.link,
                            scaled(*link.bytes_per_second, Unit::bytes_per_second),
                            scaled(best, Unit::bytes_per_second)),
                "Reseat the GPU or its bridge.", FindingSource::siblings);
        }
    }

    void check_link_errors() {
        const GpuHealth* after = health_after(report_, gpu_);
        if (after == nullptr) return;
        const auto gained = [](std::optional<std::int64_t> first,
                               std::optional<std::int64_t> last) -> std::size_t {
            return first && last > first ? *last - *first : 0;
        };
        const auto is_unread = [](const NvLink& link) { return link.up && !link.recoveries; };
        if (std::ranges::any_of(gpu_.health->nvlinks, is_unread) ||
            std::ranges::any_of(after->nvlinks, is_unread)) {
            add("gpu-unread", severity_if_unread(gpu_), "This GPU's NVLink error counters could not be read",
                "Run as root, or update the driver. 'nvidia-smi nvlink -e' should show them.",
                FindingSource::counters);
        }
        for (const NvLink& link : after->nvlinks) {
            const auto earlier = std::ranges::find(gpu_.health->nvlinks, link.link, &NvLink::link);
            if (earlier == gpu_.health->nvlinks.end()) continue;
            const std::size_t recoveries = gained(earlier->recoveries, link.recoveries);
            const std::size_t retries = gained(earlier->retries, link.retries);
            check_bit_errors(link, gained(earlier->crc_errors, link.crc_errors));
            if (recoveries + retries == 0) continue;
            add("nvlink-errors",
                recoveries > 0 ? Severity::reject : severity_of_rate(retries, limits::nvlink_retries_a_minute),
                fmt::format("During the run, NVLink {} was retrained {} and retransmitted {}", link.link,
                            counted(recoveries, "time"), counted(retries, "packet")),
                "Reseat the GPU or its bridge.", FindingSource::counters);
        }
        if (const std::size_t replays = gained(gpu_.health->pcie_replays, after->pcie_replays); replays > 0) {
            add("gpu-pcie-replays", severity_of_rate(replays, limits::pcie_replays_a_minute),
                fmt::format("During the run, this GPU's PCIe link replayed {}", counted(replays, "packet")),
                "Reseat the GPU and its riser.", FindingSource::counters);
        }
    }

private:
    void check_bit_errors(const NvLink& link, std::size_t errors) {
        const bool is_noisy = link.bit_error_rate > limits::nvlink_bit_error_rate;
        if (errors == 0 && !is_noisy) return;
        Severity severity = severity_of_rate(errors, limits::nvlink_retries_a_minute);
        if (is_noisy) severity = errors > 0 ? Severity::reject : Severity::incomplete;
        add("nvlink-errors", severity,
            fmt::format("During the run, NVLink {} had {}{}", link.link, counted(errors, "CRC error"),
                        is_noisy
                            ? fmt::format(", and its bit error rate is {:.0e}", link.bit_error_rate.value_or(0))
                            : ""),
            "Reseat the GPU or its bridge.", FindingSource::counters);
    }

    Severity severity_of_rate(std::size_t count, double limit_a_minute) const {
        const double limit = limit_a_minute * std::max(1.0, report_.run.seconds / 60);
        if (static_cast<double>(count) >= limits::rejecting_multiple * limit) return Severity::reject;
        return static_cast<double>(count) >= limit ? Severity::incomplete : Severity::warning;
    }

    void add(const char* rule, Severity severity, const std::string& message, const std::string& remedy,
             FindingSource source = FindingSource::hardware) {
        findings_.push_back({rule, severity, gpu_.subject(), message, remedy, source});
    }

    const Report& report_;
    const Gpu& gpu_;
    Findings& findings_;
    std::vector<const Gpu*> peers_;
};

void check_gpu_fabric(const Report& report, const Gpu& gpu, Findings& findings) {
    const GpuHealth* after = health_after(report, gpu);
    const GpuHealth& health = after != nullptr && after->fabric == "degraded" ? *after : *gpu.health;
    const std::vector<std::string>& faults = health.fabric_faults;
    if (!faults.empty()) {
        // Where NVLink leaves the node, the switches are the rack's.
        const bool is_own = !health.cluster && std::ranges::count(faults, "degraded-bandwidth") +
                                                       std::ranges::count(faults, "route-unhealthy") >
                                                   0;
        findings.push_back({"gpu-fabric-degraded", is_own ? Severity::reject : Severity::incomplete,
                            gpu.subject(), "This GPU's NVSwitch fabric reports " + join(faults, ", "),
                            "Look in Fabric Manager's log for the switch or the link.",
                            FindingSource::counters});
    }
    const auto is_apart = [&](const Gpu* other) {
        return other->health && other->health->clique && health.clique &&
               std::pair(other->health->cluster, other->health->clique) !=
                   std::pair(health.cluster, health.clique);
    };
    const std::vector<const Gpu*> gpus = usable_gpus(report);
    if (const auto apart = std::ranges::count_if(gpus, is_apart); apart == 0 || 2 * apart < std::ssize(gpus))
        return;
    findings.push_back(
        {"gpu-clique", Severity::incomplete, gpu.subject(),
         fmt::format("This GPU is in NVLink clique {}, but other GPUs of this node are in a different one",
                     health.clique.value_or(0)),
         "Put the node's GPUs into one partition, and run again.", FindingSource::siblings});
}

}  // namespace

GpuTelemetry loaded_link(const Report& report, const Gpu& gpu) {
    GpuTelemetry link;
    for (const GpuTelemetry& t : report.gpu_telemetry) {
        if (t.gpu == gpu.subject()) link.add_link(t);
    }
    return link;
}

void check_gpu_links(const Report& report, const Gpu& gpu, Findings& findings) {
    if (!gpu.health) return;
    check_gpu_fabric(report, gpu, findings);
    GpuLinkRules rules(report, gpu, findings);
    // nvidia-smi's listing has neither NVLinks nor a link under load.
    if (!report.run.imported.empty()) {
        rules.check_fabric();
        return;
    }
    has_c2c(gpu) ? check_c2c_links(report, gpu, findings) : rules.check_pcie();
    if (gpu.slice) return;  // MIG switches NVLink off.
    const bool states_are_known = std::ranges::count(gpu.health->unread, "NVLink state") == 0;
    if (rules.check_fabric() && states_are_known) rules.check_nvlink_states();
    rules.check_nvlink_speeds();
    rules.check_link_errors();
}

}  // namespace assay::report
