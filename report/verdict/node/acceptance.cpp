#include "report/verdict/node/acceptance.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

bool was_read(const HealthSource& source) {
    return source.before == ReadStatus::read && source.after == ReadStatus::read;
}

// An AMD GPU reports its errors in two places. Either of them is enough.
void check_amd_errors_were_watched(const Report& report, Findings& findings) {
    const auto is_amds = [](const Gpu* gpu) { return gpu->xla_platform == "rocm" && gpu->driver; };
    const auto shows_errors = [](const HealthSource& source) {
        return (source.name == "amdgpu" || source.name == "kernel-log") && source.before == ReadStatus::read;
    };
    if (std::ranges::none_of(report.run.required, uses_xla) ||
        std::ranges::none_of(xla_devices(report), is_amds) ||
        std::ranges::any_of(report.health.sources, shows_errors))
        return;
    findings.push_back({"gpu-errors-unwatched", Severity::incomplete, whole_node,
                        "Neither the AMD GPUs' error counters nor the kernel log could be read, so GPU errors "
                        "could not be detected",
                        "Run as root, or set kernel.dmesg_restrict=0. In a container, pass in /dev/kmsg.",
                        FindingSource::counters});
}

}  // namespace

void check_health_sources(const Report& report, Findings& findings) {
    const std::vector<HealthSource>& sources = report.health.sources;
    std::vector<std::string> unread;
    for (const HealthSource& source : sources) {
        const std::string said =
            fmt::format("{} ({})", source.name, source.reason.value_or("no reason was given"));
        if (source.before == ReadStatus::read && source.after != ReadStatus::read) {
            findings.push_back({"health-lost", Severity::incomplete, whole_node,
                                "A health source could be read before the run, but not after it: " + said,
                                "Look in the kernel log for a stuck device, then run again.",
                                FindingSource::counters});
        } else if (source.before == ReadStatus::unread || source.after == ReadStatus::unread) {
            unread.push_back(said);
        }
    }
    const auto log = std::ranges::find(sources, "kernel-log", &HealthSource::name);
    const auto is_unwatched = [&](const Gpu* gpu) {
        const auto after = std::ranges::find(report.gpus_after, gpu->subject(), &GpuCheck::gpu);
        return after == report.gpus_after.end() || !after->xids_watched;
    };
    const bool needs_log = std::ranges::any_of(report.run.required, is_gpu_probe) &&
                           std::ranges::any_of(usable_gpus(report), is_unwatched);
    if (needs_log && log != sources.end() && log->before != ReadStatus::read) {
        findings.push_back(
            {"xids-unwatched", Severity::incomplete, whole_node,
             "Neither NVML's events nor the kernel log could be read, so GPU Xid errors could not be detected",
             "Run as root, or set kernel.dmesg_restrict=0. In a container, pass in /dev/kmsg.",
             FindingSource::counters});
    }
    check_amd_errors_were_watched(report, findings);
    if (!unread.empty()) {
        findings.push_back({"health-unread", Severity::warning, whole_node,
                            "These health sources could not be read: " + join(unread, "; "),
                            "Install anything that is missing, and run as root outside a container.",
                            FindingSource::counters});
    }
    for (const std::string& name : report.order.value_or(Order{}).health) {
        const auto source = std::ranges::find(sources, name, &HealthSource::name);
        if (source != sources.end() && was_read(*source)) continue;
        findings.push_back(
            {"order-unmeasured", Severity::incomplete, whole_node,
             fmt::format("The order requires the health source {}, which could not be read", name),
             "Run as root outside a container, or remove this source from the order.", FindingSource::order});
    }
}

void check_acceptance(const Report& report, const Comparisons& comparisons, Findings& findings) {
    check_expectations(report, comparisons, findings);
    check_evidence(report, comparisons, findings);
    for (const auto check :
         {check_planned_results, check_order, check_health_sources, check_gauges, check_logged_events,
          check_pcie, check_port_rates, check_memory_layout, check_burn_in}) {
        check(report, findings);
    }
    for (Finding& finding : findings) {
        if (!finding.part) finding.part = describe_part(report, finding.subject);
    }
}

std::string describe_checks(const Report& report, const Comparisons& comparisons) {
    if (!report.members.empty()) {
        return (report.order ? fmt::format("Checked against the order '{}'. ", report.order->name) : "") +
               "Each host's own report says what it was checked against.";
    }
    std::set<FindingSource> used;
    for (const Comparison& c : comparisons) {
        if (c.expected) used.insert(c.source);
    }
    std::vector<std::string> references;
    if (report.order) {
        const MaybeText& kind = report.order->kind;
        references.push_back(fmt::format("the order '{}'{}", report.order->name,
                                         kind ? fmt::format(" (as kind {})", *kind) : ""));
    }
    if (used.contains(FindingSource::hardware))
        references.emplace_back(report.baselines.empty() ? "built-in baselines" : "baselines");
    if (used.contains(FindingSource::siblings)) references.emplace_back("identical parts");
    std::string text =
        report.burn_in ? fmt::format("The burn-in ran for {}. ", spelled_seconds(report.burn_in->seconds)) : "";
    text += references.empty() ? "Checked for errors" : "Checked against " + references.front();
    for (std::size_t i = 1; i < references.size(); ++i)
        text += (i + 1 == references.size() ? " and " : ", ") + references[i];
    if (!report.order) return text + ". To check it against your contract, add --expect order.toml.";
    const bool is_for_more =
        report.order->nodes > 1 || std::ranges::any_of(report.order->floors, needs_other_hosts);
    return text +
           (is_for_more ? ". This verdict is for one node, and not for the order's terms between hosts." : ".");
}

}  // namespace assay::report
