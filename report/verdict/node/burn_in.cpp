// Did the burn-in run to its end, and did every part keep its speed?
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

constexpr std::size_t least_points = 8;
constexpr std::size_t sag_points = 3;

void check_ending(const Report& report, Findings& findings) {
    const BurnIn& burn = *report.burn_in;
    const std::string when =
        fmt::format("{} of {}", spelled_seconds(burn.seconds), spelled_seconds(burn.planned_seconds));
    const auto add = [&](const char* rule, Severity severity, const std::string& what, const char* remedy) {
        findings.push_back({rule, severity, whole_node, what, remedy});
    };
    if (burn.state == BurnState::running) {
        add("interim", Severity::incomplete, "This is an interim report. The burn-in has run for " + when,
            "Wait for the final report. If none comes, the node failed after it wrote this one.");
    } else if (burn.state == BurnState::watchdog) {
        add("locked-up", Severity::reject,
            "The machine locked up and its watchdog reset it. The burn-in had run for at least " + when,
            "Service the machine. The BMC's log may name the faulty part.");
    } else if (burn.state == BurnState::restarted) {
        add("restarted", Severity::incomplete,
            "The machine locked up, crashed or lost power. The burn-in had run for at least " + when,
            "Unless somebody reset it, service the machine. The BMC's log may name the faulty part.");
    } else if (burn.state != BurnState::finished || burn.seconds < burn.planned_seconds) {
        add("burn-in-short", Severity::incomplete, "The burn-in stopped after " + when,
            "Run again, and let the run finish.");
    }
    if (const auto& heat = burn.overheat) {
        findings.push_back(
            {"overheated", heat->is_critical ? Severity::reject : Severity::incomplete, heat->subject,
             fmt::format("The temperature reached {:.0f} C, and the {} limit is {:.0f} C", heat->celsius,
                         heat->is_critical ? "part's critical" : "run's", heat->limit),
             "Check the fans, the airflow and the heat sink.", FindingSource::hardware});
    }
}

void check_loads(const Report& report, Findings& findings) {
    const BurnIn& burn = *report.burn_in;
    if (burn.loads.empty()) {
        findings.push_back({"nothing-measured", Severity::incomplete, whole_node,
                            "This run included no burn-in load", "Remove --only, or add 'burn.*' to it."});
    }
    if (burn.disturbed_rounds > 0) {
        findings.push_back(
            {"disturbed",
             burn.disturbed_rounds > limits::disturbed_rounds * burn.rounds ? Severity::incomplete
                                                                            : Severity::warning,
             whole_node,
             fmt::format("{} of the burn-in's {} rounds were disturbed. In the last of these, {}",
                         burn.disturbed_rounds, burn.rounds, burn.disturbed_by.value_or("")),
             "Stop the other work, and run again."});
    }
    if (burn.state != BurnState::finished) return;
    for (const BurnLoad& load : burn.loads) {
        const bool has_series = std::ranges::any_of(report.series, [&](const TimeSeries& series) {
            return series.probe == load.probe && (load.subject == whole_node || series.subject == load.subject);
        });
        if (has_series && load.rounds > 0 && load.rounds + load.rounds_off >= burn.rounds) continue;
        findings.push_back({"not-measured", Severity::incomplete, load.subject,
                            fmt::format("{} was checked in {} of {} rounds", load.probe,
                                        has_series ? load.rounds : 0, burn.rounds),
                            "See the other findings, and run again."});
    }
    if (std::ranges::count(report.series, "C", &TimeSeries::unit) == 0) {
        findings.push_back({"no-thermometer", Severity::warning, whole_node,
                            "No temperature could be read, so no temperature limit was enforced",
                            "On bare metal, load the hwmon drivers. In a VM, this is normal."});
    }
    for (const Measurement* m : report.results(probes::burn_memory, "checked")) {
        const auto bytes = static_cast<std::int64_t>(number_in(m->details, "bytes").value_or(0));
        if (bytes >= report.inventory.memory_bytes / 2) continue;
        findings.push_back({"memory-left-out",
                            report.run.only.empty() ? Severity::incomplete : Severity::warning, whole_node,
                            fmt::format("The memory test covered only {} of {}", scaled_bytes(bytes),
                                        scaled_bytes(report.inventory.memory_bytes)),
                            "Free more memory, and run without --burn-memory."});
    }
}

// Disks slow down as their caches fill, the network load takes what CPU time is left, and a VM has neighbours.
bool must_hold_steady(const Report& report, const TimeSeries& series) {
    if (find_gpu(report, series.subject) != nullptr || series.probe == probes::burn_nccl) return true;
    const bool whole =
        is_bare_metal(report) && report.run.threads_used == report.run.threads_online && !report.run.cpu_quota;
    return whole && series.probe == probes::burn_cpu;
}

// The first point is left out: parts start cold, and turbo lasts a minute.
void check_sag(const Report& report, const TimeSeries& series, Findings& findings) {
    const std::span<const double> points(series.mean);
    if (points.size() < least_points || series.seconds.size() != points.size()) return;
    const std::size_t settled = std::max<std::size_t>(sag_points + 1, points.size() / 8);
    const double usual = median(points.subspan(1, settled - 1));
    double worst = usual;
    double since = 0;
    for (std::size_t i = settled; i + sag_points <= points.size(); ++i) {
        const double best_of_span = std::ranges::max(points.subspan(i, sag_points));
        if (best_of_span >= worst) continue;
        worst = best_of_span;
        since = series.seconds[i];
    }
    if (usual <= 0 || worst >= limits::sag_incomplete * usual) return;
    Severity severity = must_hold_steady(report, series) ? Severity::incomplete : Severity::warning;
    // burn.nccl's copies compete with the memory test.
    if (severity == Severity::incomplete && series.probe != probes::burn_nccl &&
        worst < limits::sag_rejected * usual && report.burn_in->disturbed_rounds == 0)
        severity = Severity::reject;
    findings.push_back(
        {"sag", severity, series.subject,
         fmt::format("{} {} dropped to {:.0f}% of its early rate or less, starting {} into the burn-in",
                     series.probe, series.metric, 100 * worst / usual, spelled_seconds(since)),
         "Check this part's cooling and power.", FindingSource::siblings});
}

// A part that stalls while its peers do not is faulty. If they all stall, the cause may be the host or the
// load.
void check_stalls(const Report& report, const TimeSeries& series, Findings& findings) {
    if (series.stalls < std::max(limits::least_stalls, series.windows / 1000)) return;
    const bool is_gpu = find_gpu(report, series.subject) != nullptr;
    std::vector<double> others;
    for (const TimeSeries& other : report.series) {
        if (&other != &series && other.probe == series.probe && other.metric == series.metric &&
            other.subject != whole_node)
            others.push_back(static_cast<double>(other.stalls));
    }
    const bool alone = !others.empty() && static_cast<double>(series.stalls) > 5 * median(others);
    if (!is_gpu && !alone && Subject(series.subject).is(SubjectKind::core))
        return;  // The whole node's series covers all the cores.
    Severity severity = Severity::warning;
    if (is_gpu)
        severity = alone && report.burn_in->disturbed_rounds == 0 ? Severity::reject : Severity::incomplete;
    findings.push_back(
        {"stalls", severity, series.subject,
         fmt::format("{} {} stalled in {} of {} sampling windows{}", series.probe, series.metric, series.stalls,
                     series.windows, alone ? ", far more often than on identical parts" : ""),
         "Check this part's cooling and power. A synchronous job waits for every stall.",
         FindingSource::siblings});
}

}  // namespace

void check_burn_in(const Report& report, Findings& findings) {
    if (!report.burn_in) return;
    check_ending(report, findings);
    check_loads(report, findings);
    if (report.node.platform.kind == PlatformKind::emulated || report.run.cpu_quota.value_or(1) < 1) return;
    for (const TimeSeries& series : report.series) {
        if (!series.unit.ends_with("/s")) continue;
        check_sag(report, series, findings);
        check_stalls(report, series, findings);
    }
}

}  // namespace assay::report
