#include "report/verdict/fleet/survey.h"

#include <set>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/fleet/outliers.h"
#include "report/verdict/node/expectations.h"

namespace assay::report {

void BaselineSurvey::add(const Report& report) {
    for (const Baseline& result : results_as_baselines(report)) {
        Results& all =
            results_.try_emplace(join({result.part, result.probe, result.metric}, "\n"), Results{result})
                .first->second;
        Interval& range =
            all.by_run.try_emplace(report.run.id, Interval{result.mark, result.mark}).first->second;
        range = {std::min(range.low, result.mark), std::max(range.high, result.mark)};
    }
}

std::string BaselineSurvey::text(const FleetReport& fleet) const {
    std::set<std::string> healthy;
    for (const FleetNode& node : fleet.nodes) {
        const auto is_fault = [](const Finding& f) {
            return f.severity != Severity::warning && f.rule != "no-baseline";
        };
        if (node.run_id && std::ranges::none_of(node.findings, is_fault)) healthy.insert(*node.run_id);
    }
    Baselines baselines;
    for (const auto& [name, results] : results_) {
        std::vector<double> values;
        for (const auto& [run, range] : results.by_run) {
            if (healthy.contains(run)) values.insert(values.end(), {range.low, range.high});
        }
        const std::size_t nodes = values.size() / 2;
        if (nodes < fewest_identical_nodes) continue;
        const auto [lowest, best] = std::ranges::minmax(values);
        Baseline& baseline = baselines.emplace_back(results.named);
        baseline.mark = mark_between(lowest, best);
        baseline.best = best;
        baseline.source = fmt::format("lowest {}, among {} on {}", scaled(lowest, baseline.unit),
                                      counted(nodes, "healthy node"), fleet.made.substr(0, 10));
    }
    if (baselines.empty())
        throw InputError(
            "--write-baselines: no part was measured on {} healthy nodes, so nothing was written. Add reports, "
            "or fix the nodes.",
            fewest_identical_nodes);
    return fmt::format("# From {} of a fleet of {}.\n", counted(healthy.size(), "healthy node"),
                       fleet.nodes.size()) +
           baselines_text(baselines);
}

}  // namespace assay::report
