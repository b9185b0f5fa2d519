#include "report/verdict/fabric/trials.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/stats/estimate.h"

namespace assay::report {
namespace {

// A trial that uses a smaller fraction of a switch's hosts does not saturate its uplinks.
constexpr double full_load = 0.75;

// In standard errors. A fleet has thousands of paths, so proof must be far beyond chance.
constexpr double errors_to_prove = 5;

double mean_of(const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double deviation_of(const std::vector<double>& values) {
    const double mean = mean_of(values);
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return values.size() < 2 ? 0 : std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double mean_score(const LeafTrials& trials) {
    double sum = 0;
    for (const LeafTrial* trial : trials) sum += trial->score;
    return sum / static_cast<double>(trials.size());
}

}  // namespace

bool RailTrials::Leaf::is_filled_by(const LeafTrial& trial) const {
    return trial.pairs >= full_load * most_pairs;
}

RailTrials::RailTrials(const Fabric& fabric, const Ports& ports, std::size_t rail)
    : rail_(ports.rails()[rail]) {
    gather(fabric, ports, rail);
    if (trials_.empty()) return;
    find_typical();
    score();
    clear_leaves();
}

void RailTrials::gather(const Fabric& fabric, const Ports& ports, std::size_t rail) {
    std::map<std::pair<int, LeafPair>, LeafTrial> found;
    for (const PairTest& test : fabric.tests) {
        if (fabric.rounds[test.round] != RoundKind::switches) continue;
        LeafTrial& trial =
            found[{test.round, std::minmax(fabric.hosts[test.a].leaf, fabric.hosts[test.b].leaf)}];
        ++trial.pairs;
        if (ports.is_clear(test.a, rail) && ports.is_clear(test.b, rail))
            trial.rates.push_back(test.rates[rail]);
    }
    for (auto& [key, trial] : found) {
        if (trial.rates.empty()) continue;
        trial.leaves = key.second;
        trial.rate = mean_of(trial.rates);
        trials_.push_back(std::move(trial));
    }
    for (const LeafTrial& trial : trials_) {
        for (const std::string& name : {trial.leaves.first, trial.leaves.second}) {
            Leaf& leaf = leaves_[name];
            leaf.trials.push_back(&trial);
            leaf.most_pairs = std::max(leaf.most_pairs, trial.pairs);
            leaf.best_total = std::max(leaf.best_total, trial.total());
        }
    }
    for (auto& [name, leaf] : leaves_) {
        for (const LeafTrial* trial : leaf.trials) {
            if (leaf.is_filled_by(*trial)) leaf.best_rate = std::max(leaf.best_rate, trial->rate);
        }
    }
}

void RailTrials::find_typical() {
    const auto column = [&](double Leaf::* member) {
        std::vector<double> values;
        values.reserve(leaves_.size());
        for (const auto& [name, leaf] : leaves_) values.push_back(leaf.*member);
        return values;
    };
    const std::vector<double> totals = column(&Leaf::best_total);
    typical_pairs_ = median(column(&Leaf::most_pairs));
    typical_rate_ = median(column(&Leaf::best_rate));
    typical_total_ = median(totals);

    double squares = 0, freedom = 0, loaded = 0, unhindered = 0;
    for (const LeafTrial& trial : trials_) {
        if (trial.pairs >= typical_pairs_) {
            loaded += static_cast<double>(trial.rates.size());
            for (const double rate : trial.rates) unhindered += rate >= rail_.pass_mark ? 1 : 0;
        }
        // Collisions never stop a pair completely, so pairs that carried nothing must not widen the margins.
        std::vector<double> running = trial.rates;
        std::erase(running, 0.0);
        if (running.empty()) continue;
        const auto weight = static_cast<double>(running.size() - 1);
        squares += weight * std::pow(deviation_of(running), 2);
        freedom += weight;
    }
    if (freedom > 0 && typical_rate_ > 0) pair_spread_ = std::sqrt(squares / freedom) / typical_rate_;
    oversubscribed_ = typical_rate_ < rail_.pass_mark && 20 * unhindered < loaded;
    mark_ = std::min(rail_.pass_mark / rail_.reference,
                     1 - slow_margin(oversubscribed_ ? totals : std::vector<double>()));
}

void RailTrials::score() {
    for (LeafTrial& trial : trials_) {
        // Totals are comparable only if the links are saturated. A switch with few hosts may also have few
        // links.
        const bool by_total = oversubscribed_ && trial.pairs >= full_load * typical_pairs_;
        const double carried = by_total ? trial.total() : trial.rate;
        const double typical = by_total ? typical_total_ : typical_rate_;
        trial.score = carried <= 0 ? 0 : typical <= 0 ? 1 : carried / typical;
    }
    find_centre();
    for (LeafTrial& trial : trials_) {
        trial.score /= centre_;
        if (trial.rate > 0 && trial.rate >= rail_.pass_mark) trial.score = std::max(trial.score, mark_);
        trial.slow = trial.score < mark_;
    }
}

// Each switch's best trial is unaffected by slow partners, but is biased high by luck. Without this correction,
// every switch would look a little slow.
void RailTrials::find_centre() {
    const auto is_within = [&](const LeafTrial& trial, double errors) {
        return trial.score >= std::min(mark_, 1 - errors * error_of(trial));
    };
    std::set<std::string> likely_healthy;
    for (const LeafTrial& trial : trials_) {
        if (is_within(trial, 2)) likely_healthy.insert({trial.leaves.first, trial.leaves.second});
    }
    std::vector<double> scores, variances;
    for (const LeafTrial& trial : trials_) {
        if (trial.pairs < full_load * typical_pairs_ || !is_within(trial, errors_to_prove) ||
            !likely_healthy.contains(trial.leaves.first) || !likely_healthy.contains(trial.leaves.second))
            continue;
        scores.push_back(trial.score);
        variances.push_back(std::pow(error_of(trial), 2));
    }
    if (scores.empty() || median(scores) <= 0) return;
    centre_ = std::min(1.0, median(scores));
    centre_error_ = std::sqrt(mean_of(variances) / static_cast<double>(scores.size())) / centre_;
    pair_spread_ /= centre_;
}

// Congestion and a slow partner only lower a score, so one trial that is well over the mark clears a switch.
// One that is just over it may be luck, and then its trials must reach the mark on average.
void RailTrials::clear_leaves() {
    std::set<std::string> plausible;
    for (auto& [name, leaf] : leaves_) {
        for (const LeafTrial* trial : leaf.trials) {
            if (trial->slow || !leaf.is_filled_by(*trial)) continue;
            plausible.insert(name);
            leaf.passed = leaf.passed || trial->score >= mark_ + 2 * error_of(*trial);
        }
    }
    for (const std::string& name : plausible) {
        Leaf& leaf = leaves_.at(name);
        LeafTrials fair;
        for (const LeafTrial* trial : leaf.trials) {
            if (leaf.is_filled_by(*trial) && (!trial->slow || plausible.contains(trial->partner_of(name))))
                fair.push_back(trial);
        }
        leaf.passed = leaf.passed || std::ranges::none_of(fair, &LeafTrial::slow) || !fall_short(fair, 0);
    }
}

double RailTrials::error_of(const LeafTrial& trial) const {
    return pair_spread_ / std::sqrt(static_cast<double>(trial.rates.size()));
}

bool RailTrials::fall_short(const LeafTrials& trials, double errors) const {
    if (trials.empty()) return false;
    double variance = 0;
    for (const LeafTrial* trial : trials) variance += error_of(*trial) * error_of(*trial);
    const double error = std::sqrt(variance / std::pow(trials.size(), 2) + std::pow(centre_error_, 2));
    return mean_score(trials) < std::min(mark_, 1 - errors * error);
}

std::vector<RailTrials::Control> RailTrials::controls_for(const LeafTrials& suspects) const {
    std::map<double, std::vector<double>> by_load;
    for (const LeafTrial& trial : trials_) {
        if (trial.rate > 0 && passed(trial.leaves.first) && passed(trial.leaves.second) &&
            std::ranges::count(suspects, &trial) == 0)
            by_load[trial.pairs].push_back(trial.rate);
    }
    std::vector<Control> controls;
    for (const auto& [pairs, rates] : by_load) {
        const double rate = median(rates);
        // Pairs that collide are slow together, so trials can vary more than the spread of their pairs
        // suggests. Very slow trials are excluded, so that one slow path cannot hide another.
        std::vector<double> near = rates;
        const double expected = pair_spread_ / std::sqrt(pairs);
        std::erase_if(near, [&](double other) { return other < rate * (1 - 2 * errors_to_prove * expected); });
        const double spread = std::max(expected, deviation_of(near) / rate);
        constexpr double median_error = 1.25;  // As a multiple of the mean's.
        controls.push_back(
            {pairs, rate, spread, median_error * spread / std::sqrt(static_cast<double>(rates.size()))});
    }
    return controls;
}

// The lowest rate per pair that the control implies for a different number of pairs. More pairs never carry
// less in total, and fewer pairs never get less each. On saturated links, slightly fewer pairs get more each,
// but that gain shrinks as the flows are spread more unevenly.
double RailTrials::least_rate(const Control& control, double pairs) const {
    const double ratio = control.pairs / pairs;
    if (ratio < 1) return control.rate * ratio;
    if (!oversubscribed_ || pairs < full_load * control.pairs) return control.rate;
    return std::max(control.rate, std::min(rail_.pass_mark, control.rate * std::pow(ratio, 1 - pair_spread_)));
}

bool RailTrials::prove_slow(const LeafTrials& trials) const {
    if (std::ranges::count_if(trials, &LeafTrial::slow) < Ports::tests_to_confirm) return false;
    const std::vector<Control> controls = controls_for(trials);
    if (controls.empty()) return false;
    std::vector<double> shares, variances, control_errors;
    for (const LeafTrial* trial : trials) {
        const Control control = std::ranges::max(controls, {}, [&](const Control& each) {
            return least_rate(each, trial->pairs) * (1 - errors_to_prove * each.error);
        });
        shares.push_back(trial->rate / least_rate(control, trial->pairs));
        // A slower trial has a smaller variance.
        variances.push_back(shares.back() * std::pow(std::max(error_of(*trial), control.spread), 2));
        control_errors.push_back(shares.back() * control.error);
    }
    const double error = std::sqrt(mean_of(variances) / static_cast<double>(trials.size()) +
                                   std::pow(mean_of(control_errors), 2));
    // Where pairs differ widely, few flows decide a total, and it has longer tails than a normal distribution.
    return mean_of(shares) < std::min(mark_, 1 - errors_to_prove * (1 + 2 * pair_spread_) * error);
}

}  // namespace assay::report
