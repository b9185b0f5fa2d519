#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/record/text.h"
#include "report/stats/estimate.h"
#include "report/verdict/rules.h"

namespace assay {
namespace {

constexpr double busy_share = 0.05;
constexpr double slow_core_share = 0.85;
constexpr double failing_core_share = 0.75;

// The supervisor turns these away as they arrive. This guards a report that came by another road.
void check_values(const Report& report, Findings& findings) {
    for (const Measurement& m : report.measurements) {
        const double value = m.value.value_or(1);
        if (m.outcome != Outcome::measured || (std::isfinite(value) && (value > 0 || m.unit == Unit::ratio)))
            continue;
        findings.push_back({"no-work", Severity::incomplete, m.subject,
                            fmt::format("{} {} is {}", m.probe, m.metric, value), "Run the probe again."});
    }
}

std::set<std::string> check_busy_cores(const Report& report, Findings& findings) {
    std::set<std::string> busy;
    for (const Measurement* m : report.figures("system.jitter", "contention")) {
        const double share = m->value.value_or(0);
        if (!m->marks.empty() || share < busy_share || m->subject == whole_node) continue;
        busy.insert(m->subject);
        findings.push_back(
            {"busy-core", Severity::warning, m->subject,
             fmt::format("Another process took {:.0f}% of this core, so its figures are low", share * 100),
             "Stop the other work, and run again."});
    }
    return busy;
}

// Each core is held against the others of its kind. On a VM the host's load can slow a vCPU, so it only warns.
void check_slow_cores(const Report& report, const std::set<std::string>& busy, Findings& findings) {
    std::map<std::string, std::vector<const Measurement*>> kinds;
    for (const Measurement* m : report.figures("cpu.flops", "fp64")) {
        if (m->subject.starts_with("core:") && m->marks.empty()) kinds[to_text(m->details)].push_back(m);
    }
    for (const auto& [kind, cores] : kinds) {
        std::vector<double> values;
        for (const Measurement* m : cores) values.push_back(m->value.value_or(0));
        // Not the median, which a whole slow socket would drag down with it.
        const double usual = quantile(values, values.size() == 2 ? 1 : 0.75);
        for (const Measurement* m : cores) {
            const double best_case = m->interval ? m->interval->high : m->value.value_or(0);
            if (best_case >= slow_core_share * usual || busy.contains(m->subject)) continue;
            const bool grave =
                report.node.platform.kind == PlatformKind::bare_metal && best_case < failing_core_share * usual;
            findings.push_back({"slow-core", grave ? Severity::incomplete : Severity::warning, m->subject,
                                fmt::format("This core reaches {:.0f}% of the FP64 rate of the others",
                                            100 * m->value.value_or(0) / usual),
                                "Run again on an idle machine. If it stays slow, check cooling and power."});
        }
    }
}

void check_quality(const Report& report, Findings& findings) {
    std::set<std::string> noisy;
    std::set<std::string> unwritten;
    std::set<std::string> doubtful;
    for (const Measurement& m : report.measurements) {
        if (!m.measured() || m.phase != report.final_phase() || m.has(Mark::emulated)) continue;
        if (m.noisy && m.headline) noisy.insert(m.probe);
        if (m.has(Mark::unwritten_blocks)) {
            if (m.subject != whole_node) unwritten.insert(m.subject);
        } else if (!m.marks.empty()) {
            doubtful.insert(fmt::format("{} ({})", m.probe, name_of(m.marks.front())));
        }
    }
    if (!noisy.empty()) {
        findings.push_back({"noisy", Severity::warning, whole_node,
                            "Wider intervals than the plan asks for: " + some_of({noisy.begin(), noisy.end()}),
                            "Use a longer plan, or a quieter machine."});
    }
    if (!doubtful.empty()) {
        findings.push_back({"marked", Severity::warning, whole_node,
                            "Not judged or priced: " + some_of({doubtful.begin(), doubtful.end()}),
                            "The methods page says what each mark means, and how to avoid it."});
    }
    for (const std::string& disk : unwritten) {
        findings.push_back(
            {"unwritten-blocks", Severity::warning, disk,
             "Only read, perhaps where never written: not judged or priced",
             "For true figures, name a blank disk with --write-disk, or a folder on it with --scratch."});
    }
}

}  // namespace

void check_figures(const Report& report, Findings& findings) {
    check_values(report, findings);
    check_slow_cores(report, check_busy_cores(report, findings), findings);
    check_quality(report, findings);
}

}  // namespace assay
