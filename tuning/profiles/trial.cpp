#include "tuning/profiles/trial.h"

#include <fmt/core.h>

#include <cmath>

#include "report/stats/estimate.h"
#include "tuning/knobs/control.h"

namespace assay::tuning {
namespace {

// A smaller gain is not worth a change; a larger loss in any one result is not worth the gain in the others.
constexpr double least_gain = 1.005;
constexpr double greatest_loss = 0.97;

using RatiosByResult = std::map<std::string, std::vector<double>>;

void decide(Trial& trial, const RatiosByResult& ratios) {
    std::vector<double> overall(static_cast<std::size_t>(trial.pairs), 1.0);
    for (const auto& [result, series] : ratios) {
        for (std::size_t pair = 0; pair < overall.size(); ++pair) {
            overall[pair] *= std::pow(series.at(pair), 1.0 / static_cast<double>(ratios.size()));
        }
    }
    const Ratio gain = paired_ratio(overall);
    trial.gain = gain.value;
    trial.interval = gain.interval;
    trial.kept = gain.interval.low > least_gain;
    trial.reason = trial.kept               ? "it was faster"
                   : gain.interval.high < 1 ? "it was slower"
                                            : "any gain was within the noise";
    for (const auto& [result, series] : ratios) {
        if (!trial.kept || paired_ratio(series).interval.high >= greatest_loss) continue;
        trial.kept = false;
        trial.reason = fmt::format("it was faster overall, but slower in {}", result);
    }
}

bool add_pair(const Scores& with, const Scores& without, RatiosByResult& ratios) {
    const auto usable = [&](const auto& score) { return score.second > 0 && with.contains(score.first); };
    if (with.empty() || with.size() != without.size() || !std::ranges::all_of(without, usable)) return false;
    for (const auto& [result, base] : without) ratios[result].push_back(with.at(result) / base);
    return true;
}

}  // namespace

bool would_change(const Root& root, const std::vector<Setting>& settings) {
    return std::ranges::any_of(settings, [&](const Setting& setting) {
        return std::ranges::any_of(
            find_knob(setting.knob)->targets(root, setting.value),
            [&](const Target& target) { return read_control(root, target.file) != target.wanted; });
    });
}

Trial run_trial(const TrialBench& bench, const Candidate& candidate, int pairs) {
    Trial trial{.name = candidate.name};
    for (const Setting& setting : candidate.settings) trial.settings[setting.knob] = setting.value;

    const bool changes_anything = bench.apply();
    bool in_force = true;
    const auto put = [&](bool wanted) {
        if (wanted && !in_force) bench.apply();
        if (!wanted && in_force) bench.restore();
        in_force = wanted;
    };

    if (changes_anything) {
        RatiosByResult ratios;
        // With, without; without, with: a steady drift affects both sides equally.
        for (; trial.pairs < pairs; ++trial.pairs) {
            const Scores first = bench.measure();
            put(!in_force);
            const Scores second = bench.measure();
            if (!add_pair(in_force ? second : first, in_force ? first : second, ratios)) break;
        }
        trial.reason = "the machine could not be measured";
        if (trial.pairs == pairs) decide(trial, ratios);
    } else {
        trial.reason = "it changes nothing here";
    }
    put(trial.kept);
    return trial;
}

Trial run_trial(Tuner& tuner, const Candidate& candidate, int pairs, const std::function<Scores()>& measure,
                std::vector<Change>& changes) {
    const std::size_t start = tuner.checkpoint();
    std::vector<Change> made;
    const auto apply = [&] {
        made = tuner.apply(candidate.settings);
        return std::ranges::any_of(made, &Change::took_effect);
    };
    Trial trial = run_trial({apply, [&] { tuner.restore(start); }, measure}, candidate, pairs);
    if (!trial.kept) read_back(tuner.root(), made);
    for (Change& change : made) {
        change.trial = trial.name;
        change.kept = trial.kept;
        changes.push_back(change);
    }
    return trial;
}

}  // namespace assay::tuning
