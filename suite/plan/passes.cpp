#include "suite/plan/passes.h"

#include "report/catalog/probes.h"

namespace assay::suite {
namespace {

// With the full pass this gives six samples, the fewest whose range is a 95% interval for their median.
constexpr int most_short_passes = 5;
constexpr int fewest_short_passes = 2;
constexpr double least_share_of_full_pass = 0.25;

// The time for the short passes is subtracted from `full`.
std::vector<Step> short_passes_of(Step& full, const ShortPasses& probe) {
    const Job first = full.jobs.front();
    if (first.is_remote() || first.steady_state || first.resources.emulated ||
        first.resources.cpu_quota.value_or(1) < 1)
        return {};
    const double cache = static_cast<double>(first.resources.core_cache_bytes) / gib;
    const double seconds =
        std::max(first.seconds / 10, probe.least_seconds + probe.seconds_per_gib_of_cache * cache);
    const int count =
        std::min(most_short_passes, static_cast<int>((1 - least_share_of_full_pass) * first.seconds / seconds));
    if (count < fewest_short_passes) return {};
    Step pass{full.probe, full.jobs};
    for (Job& job : pass.jobs) {
        job.seconds = seconds;
        job.metrics = {probe.headline};
        job.headline_only = true;
    }
    for (Job& job : full.jobs) job.seconds -= count * seconds;
    return {static_cast<std::size_t>(count), pass};
}

}  // namespace

std::vector<Pass> spread_into_passes(const std::vector<Step>& steps) {
    std::vector<Step> full = steps;
    std::vector<std::vector<Step>> short_passes(steps.size());
    std::vector<bool> follows(steps.size());
    std::vector<double> starts{0};  // On a clock that counts only the full passes.
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const ShortPasses& probe = probe_named(steps[i].probe).passes;
        if (probe.headline != nullptr && !steps[i].jobs.empty()) {
            short_passes[i] = short_passes_of(full[i], probe);
            follows[i] = probe.reuses_choices;
        }
        starts.push_back(starts.back() + full[i].predicted_seconds());
    }
    std::multimap<double, Pass> timetable;
    for (std::size_t i = 0; i < steps.size(); ++i) timetable.emplace(starts[i], Pass{i, full[i]});
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const double from = follows[i] ? starts[i] : 0;
        const double gap = (starts.back() - from) / static_cast<double>(short_passes[i].size());
        // Independent short passes begin at the start of the run. Those that need the full pass finish at its
        // end.
        for (double place = follows[i] ? 1 : 0; const Step& pass : short_passes[i])
            timetable.emplace(from + gap * place++, Pass{i, pass});
    }
    std::vector<Pass> passes;
    passes.reserve(timetable.size());
    for (auto& [time, pass] : timetable) passes.push_back(std::move(pass));
    return passes;
}

}  // namespace assay::suite
