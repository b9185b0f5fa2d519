#include "report/campaign/trunks.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/stats/estimate.h"

namespace assay {
namespace {

// A trial with fewer of a switch's hosts than this does not fill its links.
constexpr double full_load = 0.75;

}  // namespace

Trunks::Trunks(const Fabric& fabric, const Ports& ports) {
    for (std::size_t rail = 0; rail < fabric.rails.size(); ++rail) {
        std::vector<Trial> trials = trials_on(fabric, ports, rail);
        if (trials.empty()) continue;
        const Standings standings = weigh(trials, ports.rails()[rail]);
        explain(trials, standings, fabric.rails.size() > 1 ? "/" + fabric.rails[rail].name : "");
    }
}

std::vector<Trunks::Trial> Trunks::trials_on(const Fabric& fabric, const Ports& ports, std::size_t rail) {
    std::map<std::pair<int, LeafPair>, std::pair<int, std::vector<double>>> found;
    for (const PairTest& test : fabric.tests) {
        if (fabric.rounds[test.round] != RoundKind::switches) continue;
        auto& [pairs, rates] =
            found[{test.round, std::minmax(fabric.hosts[test.a].leaf, fabric.hosts[test.b].leaf)}];
        ++pairs;
        if (ports.is_clear(test.a, rail) && ports.is_clear(test.b, rail)) rates.push_back(test.rates[rail]);
    }
    std::vector<Trial> trials;
    for (const auto& [key, load] : found) {
        if (!load.second.empty())
            trials.push_back({key.second, median(load.second), static_cast<double>(load.first)});
    }
    return trials;
}

Trunks::Standings Trunks::weigh(std::vector<Trial>& trials, const FabricRail& rail) {
    Standings standings;
    for (const Trial& trial : trials) {
        for (const std::string& leaf : {trial.leaves.first, trial.leaves.second})
            standings[leaf].most_pairs = std::max(standings[leaf].most_pairs, trial.pairs);
    }
    const auto fills = [&](const Trial& trial, const std::string& leaf) {
        return trial.pairs >= full_load * standings[leaf].most_pairs;
    };
    for (const Trial& trial : trials) {
        for (const std::string& leaf : {trial.leaves.first, trial.leaves.second}) {
            Standing& standing = standings[leaf];
            standing.best_total = std::max(standing.best_total, trial.rate * trial.pairs);
            if (fills(trial, leaf)) standing.best_rate = std::max(standing.best_rate, trial.rate);
        }
    }
    const auto column = [&](double Standing::* member) {
        std::vector<double> values;
        for (const auto& [leaf, standing] : standings) values.push_back(standing.*member);
        return values;
    };
    const double typical_rate = median(column(&Standing::best_rate));
    const double typical_pairs = median(column(&Standing::most_pairs));
    typical_total_ = median(column(&Standing::best_total));
    const bool oversubscribed = typical_rate < rail.pass_mark;
    const double kept =
        std::min(rail.pass_mark / rail.reference,
                 1 - slow_margin(oversubscribed ? column(&Standing::best_total) : std::vector<double>()));
    if (oversubscribed && typical_rate > 0 && faults_.empty()) {
        faults_.push_back(
            {.kind = FaultKind::oversubscribed,
             .subject = "fabric",
             .evidence = fmt::format("Under full load, pairs between switches get {:.0f}% of a port's rate",
                                     100 * typical_rate / rail.reference)});
    }
    for (Trial& trial : trials) {
        // A total shows only links that are full. And a switch with few hosts may have few links too.
        const bool by_rate = !oversubscribed || trial.pairs < full_load * typical_pairs;
        const bool behind =
            by_rate ? trial.rate < kept * typical_rate : trial.rate * trial.pairs < kept * typical_total_;
        trial.slow = trial.rate <= 0 || (trial.rate < rail.pass_mark && behind);
        for (const auto& [leaf, other] : {trial.leaves, LeafPair{trial.leaves.second, trial.leaves.first}}) {
            Standing& standing = standings[leaf];
            standing.passed = standing.passed || (!trial.slow && fills(trial, leaf));
            if (!trial.slow) continue;
            ++standing.slow_trials;
            standing.slow_with.insert(other);
        }
    }
    return standings;
}

void Trunks::explain(const std::vector<Trial>& trials, const Standings& standings, const std::string& suffix) {
    const auto passed = [&](const std::string& leaf) { return standings.at(leaf).passed; };
    const auto rate = [](double bytes) { return scaled(bytes, Unit::bytes_per_second); };
    const bool any_passed = std::ranges::any_of(standings, [](const auto& row) { return row.second.passed; });
    // A switch that is slow with every other has slow links of its own.
    for (const auto& [leaf, standing] : standings) {
        if (standing.passed) continue;
        const auto witnesses = std::ranges::count_if(standing.slow_with, passed);
        const bool proven = standing.slow_trials >= Ports::tests_to_convict && witnesses >= 2;
        faults_.push_back({.kind = proven ? FaultKind::link : FaultKind::undecided,
                           .subject = leaf + suffix,
                           .evidence = fmt::format(
                               "This switch's links carried at most {} in {} rounds; the others' carry {}",
                               rate(standing.best_total), standing.slow_trials, rate(typical_total_))});
        if (proven || !any_passed) continue;
        for (const auto& [other, theirs] : standings) {
            if (theirs.passed && (witnesses >= 2 || !standing.slow_with.contains(other))) retest({leaf, other});
        }
    }
    // Between two that are fine with others, it is the way from one to the other.
    std::map<LeafPair, std::vector<const Trial*>> by_leaves;
    for (const Trial& trial : trials) by_leaves[trial.leaves].push_back(&trial);
    for (const auto& [leaves, repeats] : by_leaves) {
        if (!passed(leaves.first) || !passed(leaves.second) || !std::ranges::all_of(repeats, &Trial::slow))
            continue;
        const bool proven = std::ssize(repeats) >= Ports::tests_to_convict;
        faults_.push_back(
            {.kind = proven ? FaultKind::link : FaultKind::undecided,
             .subject = leaves.first + "~" + leaves.second + suffix,
             .evidence = fmt::format(
                 "These switches exchanged {} in the last of {} slow rounds; others exchange {}",
                 rate(repeats.back()->rate * repeats.back()->pairs), repeats.size(), rate(typical_total_))});
        if (!proven) retest(leaves);
    }
}

void Trunks::retest(const LeafPair& leaves) {
    const auto is_taken = [&](const LeafPair& taken) {
        return taken.first == leaves.first || taken.first == leaves.second || taken.second == leaves.first ||
               taken.second == leaves.second;
    };
    if (std::ranges::none_of(to_retest_, is_taken)) to_retest_.push_back(leaves);
}

}  // namespace assay
