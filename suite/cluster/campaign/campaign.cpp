#include "suite/cluster/campaign/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "report/base/error.h"

namespace assay::suite {

Campaign::Campaign(std::vector<FabricHost> hosts, const std::vector<std::string>& rails, Pairing pairing)
    : fabric_{.hosts = std::move(hosts)}, gone_(fabric_.hosts.size()), retested_with_(fabric_.hosts.size()) {
    for (const std::string& rail : rails) fabric_.rails.push_back({rail});
    const int count = static_cast<int>(fabric_.hosts.size());
    for (int host = 0; host < count; ++host) leaves_[fabric_.hosts[host].leaf].push_back(host);
    plan_survey(pairing);
    crossings_ = std::max(1, count / 8);
    const auto doublings =
        static_cast<std::size_t>(std::bit_width(std::max<std::size_t>(fabric_.hosts.size(), 1) - 1));
    most_rounds_ =
        (pairing == Pairing::all_pairs ? planned_.size() : 0) + std::max<std::size_t>(2 * doublings + 10, 24);
}

void Campaign::plan_survey(Pairing pairing) {
    const int count = static_cast<int>(fabric_.hosts.size());
    const int light = std::min(8, count / 4);
    planned_.push_back({RoundKind::light, {}});
    for (int i = 0; i < light; ++i)
        planned_.back().pairs.emplace_back(i * count / light, i * count / light + 1);

    std::vector<std::string> named;
    for (const auto& [leaf, members] : leaves_) {
        if (!leaf.empty()) named.push_back(leaf);
    }
    std::vector<Pairs> survey = pairing == Pairing::all_pairs ? all_pair_rounds(count) : std::vector<Pairs>();
    for (const auto& [leaf, members] : leaves_) {
        if (pairing == Pairing::all_pairs) break;
        const int size = static_cast<int>(members.size());
        // A lone switch has no rounds between switches, so each host needs more partners within it.
        const std::vector<Pairs> rounds =
            leaf.empty() || leaves_.size() == 1 ? doubling_rounds(size) : neighbour_rounds(size);
        survey.resize(std::max(survey.size(), rounds.size()));
        for (std::size_t round = 0; round < rounds.size(); ++round) {
            for (const auto& [a, b] : rounds[round]) survey[round].emplace_back(members[a], members[b]);
        }
    }
    for (Pairs& pairs : survey) planned_.push_back({RoundKind::survey, std::move(pairs)});
    for (const Pairs& round : doubling_rounds(static_cast<int>(named.size()))) {
        std::vector<LeafPair> leaves;
        for (const auto& [a, b] : round) leaves.emplace_back(named[a], named[b]);
        planned_.push_back({RoundKind::switches, between_leaves(leaves)});
    }
}

Pairs Campaign::between_leaves(const std::vector<LeafPair>& leaves) const {
    Pairs pairs;
    for (const auto& [one, other] : leaves) {
        std::array ends{leaves_.at(one), leaves_.at(other)};
        for (std::vector<int>& hosts : ends) std::erase_if(hosts, [&](int host) { return gone_[host]; });
        for (std::size_t i = 0; i < std::min(ends[0].size(), ends[1].size()); ++i)
            pairs.emplace_back(ends[0][i], ends[1][i]);
    }
    return pairs;
}

Pairs Campaign::next_round() {
    while (fabric_.rounds.size() < most_rounds_) {
        const bool surveying = !planned_.empty();
        Planned round = surveying ? std::move(planned_.front()) : follow_up();
        if (surveying) planned_.pop_front();
        std::erase_if(round.pairs, [&](const auto& pair) { return gone_[pair.first] || gone_[pair.second]; });
        if (round.pairs.empty() && surveying) continue;
        if (!round.pairs.empty()) fabric_.rounds.push_back(round.kind);
        return round.pairs;
    }
    return {};
}

void Campaign::record(PairTest test) {
    test.round = static_cast<int>(fabric_.rounds.size()) - 1;
    test.rates.resize(fabric_.rails.size());
    fabric_.tests.push_back(std::move(test));
}

void Campaign::drop(int host) {
    if (gone_[host]) return;
    gone_[host] = true;
    const std::string& name = fabric_.hosts[host].name;
    fabric_.faults.push_back(
        {FaultKind::lost, name, name, fmt::format("It stopped answering in round {}", fabric_.rounds.size())});
}

// Ports first, as links are judged through the ports that are good.
Campaign::Planned Campaign::follow_up() {
    const Ports ports(fabric_);
    if (Pairs pairs = retests(ports); !pairs.empty()) return {RoundKind::retest, pairs};
    if (Pairs pairs = pair_slow_hosts(ports); !pairs.empty()) return {RoundKind::survey, pairs};
    if (Pairs pairs = between_leaves(Trunks(fabric_, ports).to_retest()); !pairs.empty())
        return {RoundKind::switches, pairs};
    return {RoundKind::alone, slowest_path(ports)};
}

// Prefers a partner that the host has not had before, then one on the same switch, then the nearest in the
// list.
int Campaign::good_partner(const Ports& ports, int host, const std::vector<bool>& busy) const {
    int chosen = -1;
    std::tuple<std::ptrdiff_t, bool, int> least;
    const auto consider = [&](int other) {
        bool fit = other >= 0 && other < std::ssize(busy) && !busy[other] && !ports.is_suspect(other);
        for (std::size_t rail = 0; fit && rail < fabric_.rails.size(); ++rail)
            fit =
                ports.is_clear(host, rail) || ports.is_clear(other, rail) || ports.rails()[rail].reference <= 0;
        if (!fit) return;
        const std::tuple cost{std::ranges::count(retested_with_[host], other),
                              !share_a_leaf(fabric_, host, other), std::abs(other - host)};
        if (chosen < 0 || cost < least) std::tie(chosen, least) = std::pair{other, cost};
    };
    if (const std::string& leaf = fabric_.hosts[host].leaf; !leaf.empty())
        std::ranges::for_each(leaves_.at(leaf), consider);
    // Stopping at the first new partner keeps a round's planning linear in the hosts.
    for (int distance = 1; distance < std::ssize(busy) && (chosen < 0 || std::get<0>(least) > 0); ++distance) {
        consider(host - distance);
        consider(host + distance);
    }
    return chosen;
}

Pairs Campaign::retests(const Ports& ports) {
    const int last = static_cast<int>(fabric_.rounds.size()) - 1;
    if (last >= 0 && fabric_.rounds[last] == RoundKind::retest && ports.was_congested(last))
        crossings_ = std::max(1, crossings_ / 2);
    std::vector<int> suspects;
    for (int host = 0; host < std::ssize(gone_); ++host) {
        if (!gone_[host] && ports.is_suspect(host)) suspects.push_back(host);
    }
    std::ranges::stable_sort(suspects, {}, [&](int host) { return retested_with_[host].size(); });

    Pairs pairs;
    std::vector<bool> busy = gone_;
    int crossing = 0;
    const auto add = [&](int a, int b) {
        if (b < 0 || (!share_a_leaf(fabric_, a, b) && crossing++ >= crossings_)) return;
        pairs.emplace_back(a, b);
        busy[a] = busy[b] = true;
        retested_with_[a].push_back(b);
        if (ports.is_suspect(b)) retested_with_[b].push_back(a);
    };
    // When so many hosts are suspect, most were only held back by congestion, and can clear each other.
    const bool most_are_healthy = suspects.size() > gone_.size() / 2;
    for (std::size_t i = 0; i < suspects.size(); ++i) {
        const int host = suspects[i];
        if (busy[host] || (crossing >= crossings_ && fabric_.hosts[host].leaf.empty())) continue;
        const bool both_new = i + 1 < suspects.size() && retested_with_[suspects[i + 1]].empty();
        add(host, most_are_healthy && both_new ? suspects[i + 1] : good_partner(ports, host, busy));
    }
    // Pairs of good hosts show whether the round was congested.
    for (int host = 0, controls = std::min(crossing / 2, 16); controls > 0 && host + 1 < std::ssize(busy);
         ++host) {
        const int other = host + 1;
        if (busy[host] || busy[other] || !ports.is_clear(host) || !ports.is_clear(other) ||
            share_a_leaf(fabric_, host, other))
            continue;
        pairs.emplace_back(host, other);
        busy[host] = busy[other] = true;
        --controls;
    }
    return pairs;
}

// Pairs the hosts that were found slow with each other, in order of speed. Healthy hosts behind one slow link
// are equally slow with every other host, but fast with each other.
Pairs Campaign::pair_slow_hosts(const Ports& ports) {
    std::vector<std::pair<double, int>> slow_hosts;
    for (int host = 0; host < std::ssize(gone_) && !slow_hosts_paired_; ++host) {
        double slowest = 1;
        for (std::size_t rail = 0; rail < fabric_.rails.size(); ++rail) {
            if (ports.is_confirmed_slow(host, rail))
                slowest = std::min(slowest, ports.best(host, rail) / ports.rails()[rail].reference);
        }
        if (slowest < 1 && !gone_[host] && fabric_.hosts[host].leaf.empty())
            slow_hosts.emplace_back(slowest, host);
    }
    slow_hosts_paired_ = true;
    std::ranges::sort(slow_hosts);
    std::array<Pairs, 2> rounds;
    for (std::size_t i = 0; i + 1 < slow_hosts.size(); ++i)
        rounds.at(i % 2).emplace_back(slow_hosts[i].second, slow_hosts[i + 1].second);
    planned_.push_back({RoundKind::survey, rounds[1]});
    if (rounds[1].empty()) planned_.pop_back();
    return rounds[0];
}

// With no third switch to compare, the only evidence of a slow link is a pair that is still slow when it runs
// alone.
Pairs Campaign::slowest_path(const Ports& ports) const {
    if (!leaves_.contains("") && leaves_.size() > 2) return {};
    const PairTest* slowest = nullptr;
    int times_alone = 0;
    for (const PairTest& test : fabric_.tests) {
        const bool alone = fabric_.rounds[test.round] == RoundKind::alone;
        if (alone && (path_share(test, ports) == 1 || ++times_alone == Ports::tests_to_confirm)) return {};
        if (gone_[test.a] || gone_[test.b] || share_a_leaf(fabric_, test.a, test.b)) continue;
        if (alone || path_share(test, ports) < (slowest != nullptr ? path_share(*slowest, ports) : 1))
            slowest = &test;
    }
    return slowest != nullptr ? Pairs{{slowest->a, slowest->b}} : Pairs();
}

Fabric Campaign::conclude() const {
    Fabric fabric = fabric_;
    const Ports ports(fabric_);
    fabric.rails = ports.rails();
    for (FabricFault& fault : identify_faults(fabric_, ports, gone_)) fabric.faults.push_back(std::move(fault));
    return fabric;
}

}  // namespace assay::suite
