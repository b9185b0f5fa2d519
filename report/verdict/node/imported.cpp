#include "report/verdict/node/imported.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/limits.h"

namespace assay::report {
namespace {

// Runs between different hosts are each other's peers. Any other run is compared only with runs of the same
// part.
std::string peers_of(const Measurement& m) {
    const bool between_hosts = family_of(m.probe) == Family::nccl || m.probe == probes::tcp_bandwidth;
    return result_name(m) + "\n" + (between_hosts ? "" : m.subject);
}

// A median would hide a few slow runs, which may be a few bad links.
void check_odd_runs(const Report& report, Findings& findings) {
    std::map<std::string, std::vector<const Measurement*>> families;
    for (const Measurement& m : report.measurements) {
        if (m.measured() && m.headline && m.unit != Unit::ratio && !m.samples.empty())
            families[peers_of(m)].push_back(&m);
    }
    for (const auto& [name, family] : families) {
        const bool higher = family.front()->better == Better::higher;
        std::vector<double> runs;
        for (const Measurement* m : family) runs.insert(runs.end(), m->samples.begin(), m->samples.end());
        const double usual = quantile(runs, higher ? 0.75 : 0.25);
        for (const Measurement* m : family) {
            const double slowest = higher ? std::ranges::min(m->samples) : std::ranges::max(m->samples);
            if (higher ? slowest >= limits::imported_rate * usual : slowest <= limits::imported_time * usual)
                continue;
            const std::string file =
                m->details.contains("slowest_in") ? " in " + to_text(m->details.at("slowest_in")) : "";
            findings.push_back(
                {"odd-run", Severity::incomplete, m->subject,
                 fmt::format("{} is {}{}, compared with {} for the faster quartile of {} runs", result_name(*m),
                             scaled(slowest, m->unit), file, scaled(usual, m->unit), runs.size()),
                 "Ask for that run again. If it stays slow, check its hosts and their links.",
                 FindingSource::siblings});
        }
    }
}

}  // namespace

std::string imported_scope(const Report& report) {
    const auto results =
        static_cast<std::size_t>(std::ranges::count_if(report.measurements, &Measurement::measured));
    return fmt::format("{} imported from {}. Assay did not run on this machine.", counted(results, "result"),
                       counted(report.run.imported.size(), "file"));
}

void check_imported(const Report& report, Findings& findings) {
    if (report.run.imported.empty()) return;
    for (Finding& finding : findings) {
        if (finding.rule == "not-measured") finding.remedy = "Ask for the output of a run that finished.";
        if (finding.rule == "nothing-measured")
            finding.remedy = "Ask for a benchmark's output too, or run Assay on the machine.";
    }
    check_odd_runs(report, findings);
    std::set<std::string> unchecked;
    for (const Measurement& m : report.measurements) {
        if (m.has(Mark::unchecked)) unchecked.insert(m.probe);
    }
    if (!unchecked.empty()) {
        findings.push_back({"unchecked", Severity::incomplete, whole_node,
                            "The tool's output does not show that it validated its data: " +
                                some_of({unchecked.begin(), unchecked.end()}),
                            "Ask for a run with the tool's validation on, or run Assay on the machine."});
    }
    findings.push_back({"imported", Severity::warning, whole_node,
                        "These results come from imported files, and Assay cannot verify them",
                        "To confirm them, run Assay on the machine."});
}

}  // namespace assay::report
