#include "report/verdict/fabric/ports.h"

#include <algorithm>

#include "report/stats/estimate.h"

namespace assay::report {

double slow_margin(std::vector<double> peers) {
    constexpr double least = 0.055;
    if (peers.size() < 3 || median(peers) <= 0) return least;
    const double middle = median(peers);
    for (double& value : peers) value /= middle;
    return std::clamp(3 * robust_deviation(peers), least, 0.3);
}

bool share_a_leaf(const Fabric& fabric, int a, int b) {
    return !fabric.hosts[a].leaf.empty() && fabric.hosts[a].leaf == fabric.hosts[b].leaf;
}

Ports::Ports(const Fabric& fabric)
    : rails_(fabric.rails),
      best_(fabric.hosts.size(), std::vector<double>(rails_.size())),
      against_(fabric.hosts.size(), std::vector<Evidence>(rails_.size())),
      congested_(fabric.rounds.size()) {
    for (const PairTest& test : fabric.tests) {
        for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
            for (const int host : {test.a, test.b})
                best_[host][rail] = std::max(best(host, rail), test.rates[rail]);
        }
    }
    set_marks(fabric);
    find_congestion(fabric);
    gather_evidence(fabric);
}

// If every full round was congested, only the light one shows what a port can do.
void Ports::set_marks(const Fabric& fabric) {
    for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
        std::vector<double> bests;
        for (const std::vector<double>& host : best_) {
            if (host[rail] > 0) bests.push_back(host[rail]);
        }
        std::vector<double> light;
        for (const PairTest& test : fabric.tests) {
            if (fabric.rounds[test.round] == RoundKind::light) light.push_back(test.rates[rail]);
        }
        std::ranges::sort(light);
        const double reference = std::max(bests.empty() ? 0 : quantile(bests, 0.75),
                                          light.empty() ? 0 : light[(light.size() - 1) / 2]);
        // Only healthy ports count for the spread. Faults and congestion would widen it until nothing was slow.
        std::erase_if(bests, [&](double rate) { return rate < 0.8 * reference; });
        rails_[rail].reference = reference;
        // Single tests vary far more than each port's best result, so their spread counts too.
        std::vector<double> singles;
        for (const PairTest& test : fabric.tests) {
            const bool uncongested =
                fabric.rounds[test.round] == RoundKind::light || share_a_leaf(fabric, test.a, test.b);
            if (uncongested && test.rates[rail] >= 0.8 * reference) singles.push_back(test.rates[rail]);
        }
        rails_[rail].pass_mark = reference * (1 - std::max(slow_margin(bests), slow_margin(singles)));
    }
}

void Ports::find_congestion(const Fabric& fabric) {
    std::vector<int> controls(fabric.rounds.size());
    std::vector<int> slow(fabric.rounds.size());
    std::vector<int> crossing(fabric.rounds.size());
    for (const PairTest& test : fabric.tests) {
        if (share_a_leaf(fabric, test.a, test.b)) continue;
        ++crossing[test.round];
        for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
            if (!is_clear(test.a, rail) || !is_clear(test.b, rail)) continue;
            ++controls[test.round];
            if (!passes(test.rates[rail], rail)) ++slow[test.round];
        }
    }
    // Flows collide at random, so a few healthy control pairs can escape congestion that slows the suspects.
    // After a congested retest, the next one counts as uncongested only if it has enough controls, or if at
    // most one pair crosses between switches.
    constexpr int enough_controls = 8;
    bool retest_was_congested = false;
    for (std::size_t round = 0; round < congested_.size(); ++round) {
        congested_[round] = 20 * slow[round] > controls[round];
        if (fabric.rounds[round] != RoundKind::retest) continue;
        if (retest_was_congested && crossing[round] > 1 && controls[round] < enough_controls)
            congested_[round] = true;
        retest_was_congested = congested_[round];
    }
}

void Ports::gather_evidence(const Fabric& fabric) {
    for (const PairTest& test : fabric.tests) {
        const bool uncongested = fabric.rounds[test.round] == RoundKind::retest && !congested_[test.round];
        if (!uncongested && !share_a_leaf(fabric, test.a, test.b)) continue;
        for (const auto& [host, partner] : {std::pair{test.a, test.b}, {test.b, test.a}}) {
            for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
                if (is_clear(host, rail) || !is_clear(partner, rail)) continue;
                against_[host][rail].rates.push_back(test.rates[rail]);
                against_[host][rail].partners.insert(partner);
            }
        }
    }
}

bool Ports::is_clear(int host) const {
    for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
        if (rails_[rail].reference > 0 && !is_clear(host, rail)) return false;
    }
    return true;
}

bool Ports::is_far_below(double rate, std::size_t rail) const {
    return rate < rails_[rail].pass_mark - (rails_[rail].reference - rails_[rail].pass_mark) / 2;
}

bool Ports::is_confirmed_slow(int host, std::size_t rail) const {
    const Evidence& evidence = against_[host][rail];
    if (std::ssize(evidence.rates) < tests_to_confirm || evidence.partners.size() < 2) return false;
    if (is_far_below(best(host, rail), rail)) return true;
    // Close to the pass mark, noise alone can fail three tests. The mark also comes from only a few tests, and
    // the port's own tests may show that the noise is larger.
    return std::ssize(evidence.rates) >= 2 * tests_to_confirm &&
           best(host, rail) + 3 * robust_deviation(evidence.rates) < rails_[rail].reference;
}

bool Ports::is_suspect(int host) const {
    for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
        if (rails_[rail].reference > 0 && !is_clear(host, rail) && !is_confirmed_slow(host, rail)) return true;
    }
    return false;
}

}  // namespace assay::report
