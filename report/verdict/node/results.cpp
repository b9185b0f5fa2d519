#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

// The supervisor refuses such values during a run. This check covers a report that came from elsewhere.
void check_values(const Report& report, Findings& findings) {
    for (const Measurement& m : report.measurements) {
        const double value = m.value.value_or(1);
        if (m.outcome != Outcome::measured || (std::isfinite(value) && (value > 0 || m.unit == Unit::ratio)))
            continue;
        findings.push_back({"no-work", Severity::incomplete, m.subject,
                            fmt::format("{} {} is {}, which is not a valid result", m.probe, m.metric, value),
                            "Run the probe again."});
    }
}

std::vector<const Measurement*> busy_cores(const Report& report) {
    std::vector<const Measurement*> cores = report.results(probes::system_jitter, "contention");
    std::erase_if(cores, [](const Measurement* m) {
        return !can_show_contention(*m) || m->value < limits::busy_share || m->subject == whole_node;
    });
    return cores;
}

void check_busy_cores(const Report& report, Findings& findings) {
    for (const Measurement* m : busy_cores(report)) {
        findings.push_back({"busy-core", Severity::warning, m->subject,
                            fmt::format("Another process took {:.0f}% of this core, so its results are low",
                                        m->value.value_or(0) * 100),
                            "Stop the other work, and run again."});
    }
}

void check_disturbance(const Report& report, Findings& findings) {
    std::set<std::string> probes;
    std::string by;
    for (const Measurement* m : results_of_phase(report, report.final_phase())) {
        if (!m->has(Mark::disturbed)) continue;
        probes.insert(m->probe);
        if (by.empty() && m->details.contains(disturbed_by)) by = to_text(m->details.at(disturbed_by));
    }
    if (probes.empty()) return;
    findings.push_back({"disturbed", Severity::incomplete, whole_node,
                        fmt::format("The run was disturbed: {}. These probes were not judged or priced: {}", by,
                                    some_of({probes.begin(), probes.end()})),
                        "Stop the other work, or move to a host that is not overcommitted, and run again."});
}

double mean_over_cores(const Report& report, const char* metric) {
    double sum = 0, cores = 0;
    for (const Measurement* m : report.results(probes::system_jitter, metric)) {
        if (!m->marks.empty() || m->subject == whole_node) continue;
        sum += m->value.value_or(0);
        ++cores;
    }
    return cores > 0 ? sum / cores : 0;
}

void check_quality(const Report& report, Findings& findings) {
    std::set<std::string> noisy;
    std::set<std::string> unwritten;
    std::set<std::string> doubtful;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        if (!m.measured() || m.phase != phase || m.has(Mark::emulated) || m.has(Mark::disturbed)) continue;
        if (m.noisy && m.headline) noisy.insert(m.probe);
        if (m.has(Mark::unwritten_blocks)) {
            if (m.subject != whole_node) unwritten.insert(m.subject);
        } else if (m.doubtful()) {
            doubtful.insert(fmt::format("{} ({})", m.probe, name_of(m.doubts().front())));
        }
    }
    if (!noisy.empty()) {
        findings.push_back(
            {"noisy", Severity::warning, whole_node,
             "These results vary more than the plan allows: " + some_of({noisy.begin(), noisy.end()}),
             "Use a longer plan, or stop other work on the machine."});
    }
    if (!doubtful.empty()) {
        findings.push_back({"marked", Severity::warning, whole_node,
                            "These results are marked, so they were not judged or priced: " +
                                some_of({doubtful.begin(), doubtful.end()}),
                            marks_are_explained});
    }
    for (const std::string& disk : unwritten) {
        findings.push_back(
            {"unwritten-blocks", Severity::warning, disk,
             "This disk was only read, and unwritten blocks can read too fast. Its results were checked only "
             "for large shortfalls, and were not priced",
             "For accurate results, name a blank disk with --write-disk, or a folder on it with --scratch."});
    }
}

}  // namespace

bool is_busy(const Report& report, const std::string& subject) {
    return std::ranges::any_of(busy_cores(report), [&](const Measurement* m) {
        return subject == whole_node || m->subject == subject;
    });
}

MaybeText cpu_excuse(const Report& report, Quiet quiet) {
    const Run& run = report.run;
    if (run.threads_used < run.threads_online || run.cpu_quota)
        return fmt::format("the run had only {} of {} CPUs", run.threads_used, run.threads_online);
    const auto had_neighbours = [](const Measurement& m) {
        return m.details.contains(other_cpus_used) &&
               (family_of(m.probe) == Family::cpu || family_of(m.probe) == Family::memory);
    };
    if (is_busy(report, whole_node) || std::ranges::any_of(report.measurements, had_neighbours))
        return "other processes were using the CPUs";
    if (quiet == Quiet::must_be_shown && !run.watched &&
        report.results(probes::system_jitter, "contention").empty())
        return "system.jitter did not run to show that the CPUs were idle";
    return std::nullopt;
}

bool can_show_contention(const Measurement& m) {
    return m.marks.empty() || (m.probe == probes::system_jitter && m.marks == std::vector{Mark::disturbed});
}

bool mark_if_disturbed(Report& report) {
    if (report.run.watched) return false;
    const double others = mean_over_cores(report, "contention");
    const double steal = mean_over_cores(report, "steal");
    if (others + steal < limits::busy_share) return false;
    for (Measurement& m : report.measurements) {
        if (!m.measured()) continue;
        m.mark(Mark::disturbed);
        m.details[disturbed_by] = fmt::format(
            "during system.jitter, other processes took {:.0f}% of the CPUs and the hypervisor {:.0f}%",
            100 * others, 100 * steal);
    }
    return true;
}

void check_results(const Report& report, Findings& findings) {
    check_values(report, findings);
    check_busy_cores(report, findings);
    check_disturbance(report, findings);
    check_quality(report, findings);
}

}  // namespace assay::report
