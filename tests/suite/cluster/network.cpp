#include "tests/suite/cluster/network.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <stdexcept>

namespace assay::suite {
namespace {

// One rail of a simulated network.
class SimulatedRail {
public:
    SimulatedRail(const SimulatedNetwork& network, const std::vector<int>& leaf, std::size_t rail)
        : network_(network),
          leaf_(leaf),
          ports_(leaf.size(), 1),
          uplinks_(std::ranges::max(leaf) + 1, std::vector<double>(network.uplinks(), 1)) {
        for (const auto& [place, factor] : network.port_factors) {
            if (place.second == rail) ports_.at(place.first) = factor;
        }
        for (const auto& [place, factor] : network.leaf_factors) {
            if (place.second == rail) std::ranges::fill(uplinks_.at(place.first), factor);
        }
        for (const auto& [place, factors] : network.uplink_factors) {
            if (place.second != rail) continue;
            for (const auto& [spine, factor] : factors) uplinks_.at(place.first).at(spine) *= factor;
        }
    }

    // Each pair's slower direction. All pairs send one way, then all send the other, with new flows.
    std::vector<double> rates(const Pairs& pairs, std::mt19937& random) const {
        if (network_.routing == Routing::adaptive) return shared_equally(pairs);
        std::vector<double> slower = hashed(pairs, random);
        Pairs reversed = pairs;
        for (auto& [a, b] : reversed) std::swap(a, b);
        std::ranges::transform(slower, hashed(reversed, random), slower.begin(), std::ranges::min);
        return slower;
    }

private:
    std::vector<double> shared_equally(const Pairs& pairs) const {
        std::vector<int> crossing(uplinks_.size());
        for (const auto& [a, b] : pairs) {
            for (const int host : {a, b}) crossing[leaf_[host]] += leaf_[a] != leaf_[b] ? 1 : 0;
        }
        std::vector<double> shares(uplinks_.size());
        for (std::size_t leaf = 0; leaf < shares.size(); ++leaf) {
            shares[leaf] = std::accumulate(uplinks_[leaf].begin(), uplinks_[leaf].end(), 0.0) /
                           std::max(crossing[leaf], network_.uplinks());
        }
        std::vector<double> rates;
        for (const auto& [a, b] : pairs) {
            const double trunk = leaf_[a] == leaf_[b] ? 1 : std::min(shares[leaf_[a]], shares[leaf_[b]]);
            rates.push_back(std::min({ports_[a], ports_[b], trunk}));
        }
        return rates;
    }

    std::vector<double> hashed(const Pairs& pairs, std::mt19937& random) const {
        const int spines = network_.uplinks();
        // The links are each pair's ports, then all uplinks, then all downlinks.
        std::vector<double> capacities;
        for (const auto& [from, to] : pairs) capacities.push_back(std::min(ports_[from], ports_[to]));
        std::vector<double> rates = capacities;
        std::array<int, 2> first{};
        for (int& start : first) {
            start = static_cast<int>(capacities.size());
            for (const std::vector<double>& links : uplinks_)
                capacities.insert(capacities.end(), links.begin(), links.end());
        }
        std::vector<Route> routes;
        std::vector<int> usable;
        for (int pair = 0; pair < std::ssize(pairs); ++pair) {
            const int from = leaf_[pairs[pair].first];
            const int to = leaf_[pairs[pair].second];
            if (from == to) continue;
            rates[pair] = 0;
            usable.clear();
            for (int spine = 0; spine < spines; ++spine) {
                if (uplinks_[from][spine] > 0 && uplinks_[to][spine] > 0) usable.push_back(spine);
            }
            for (int flow = 0; flow < network_.flows && !usable.empty(); ++flow) {
                const int spine = usable[random() * usable.size() >> 32];
                routes.push_back({pair, first[0] + from * spines + spine, first[1] + to * spines + spine});
            }
        }
        const std::vector<double> flows = max_min_rates(routes, std::move(capacities));
        for (std::size_t flow = 0; flow < flows.size(); ++flow) rates[routes[flow][0]] += flows[flow];
        return rates;
    }

    const SimulatedNetwork& network_;
    const std::vector<int>& leaf_;
    std::vector<double> ports_;
    std::vector<std::vector<double>> uplinks_;
};

std::vector<int> leaves_of_hosts(const SimulatedNetwork& network, std::mt19937& random) {
    std::vector<int> leaf;
    for (int place = 0; std::ssize(leaf) < network.hosts; ++place)
        leaf.insert(leaf.end(), network.leaf_sizes.empty() ? network.per_leaf : network.leaf_sizes.at(place),
                    place);
    leaf.resize(network.hosts);
    if (network.shuffled) std::shuffle(leaf.begin(), leaf.end(), random);
    return leaf;
}

Pairs living_pairs(const SimulatedNetwork& network, Pairs pairs, std::size_t round, Campaign& campaign) {
    const auto is_dead = [&](int host) {
        return network.dies_in_round.contains(host) && network.dies_in_round.at(host) <= round;
    };
    std::vector<int> uses(network.hosts);
    for (const auto& [a, b] : pairs) {
        for (const int host : {a, b}) {
            if (++uses[host] > 1) throw std::logic_error("a host is in two pairs of one round");
            if (is_dead(host)) campaign.drop(host);
        }
    }
    std::erase_if(pairs, [&](const auto& pair) { return is_dead(pair.first) || is_dead(pair.second); });
    return pairs;
}

}  // namespace

// All flows speed up together. When a link fills, its flows keep the rate that they have.
std::vector<double> max_min_rates(const std::vector<Route>& routes, std::vector<double> capacities) {
    std::vector<int> rising(capacities.size());
    for (const Route& route : routes) {
        for (const int link : route) ++rising[link];
    }
    // The flows of a link are crossing[starts[link]] to crossing[starts[link + 1] - 1].
    std::vector<int> starts(capacities.size() + 1);
    std::partial_sum(rising.begin(), rising.end(), starts.begin());
    starts.back() = static_cast<int>(routes.size() * Route().size());
    std::vector<int> crossing(starts.back());
    for (int flow = 0; flow < std::ssize(routes); ++flow) {
        for (const int link : routes[flow]) crossing[--starts[link]] = flow;
    }
    using Share = std::pair<double, int>;
    std::vector<Share> shares;
    for (int link = 0; link < std::ssize(capacities); ++link) {
        if (rising[link] > 0) shares.emplace_back(capacities[link] / rising[link], link);
    }
    std::priority_queue next(std::greater<>(), std::move(shares));
    std::vector<double> rates(routes.size(), -1);
    while (!next.empty()) {
        const auto [queued, link] = next.top();
        next.pop();
        if (rising[link] == 0) continue;
        const double share = std::max(0.0, capacities[link] / rising[link]);
        if (share > queued) {  // Some of its flows have stopped at other links since.
            next.emplace(share, link);
            continue;
        }
        for (int place = starts[link]; place < starts[link + 1]; ++place) {
            const int flow = crossing[place];
            if (rates[flow] >= 0) continue;
            rates[flow] = share;
            for (const int crossed : routes[flow]) {
                capacities[crossed] -= share;
                --rising[crossed];
            }
        }
    }
    return rates;
}

Fabric SimulatedNetwork::run(std::mt19937& random) const {
    const std::vector<int> leaf = leaves_of_hosts(*this, random);
    std::vector<FabricHost> list(hosts);
    for (int host = 0; host < hosts; ++host)
        list[host] = {host_name(host), leaves_named ? leaf_name(leaf[host]) : ""};
    std::vector<std::string> names;
    std::vector<SimulatedRail> planes;
    for (std::size_t rail = 0; rail < rails; ++rail) {
        names.push_back(rail_name(rail));
        planes.emplace_back(*this, leaf, rail);
    }

    Campaign campaign(list, names, pairing);
    std::normal_distribution<double> jitter(1, noise);
    for (std::size_t round = 0;; ++round) {
        const Pairs planned = campaign.next_round();
        if (planned.empty()) return campaign.conclude();
        const Pairs pairs = living_pairs(*this, planned, round, campaign);
        std::vector<PairTest> tests;
        for (const auto& [a, b] : pairs) tests.push_back({.a = a, .b = b});
        for (const SimulatedRail& plane : planes) {
            const std::vector<double> rates = plane.rates(pairs, random);
            for (std::size_t pair = 0; pair < pairs.size(); ++pair)
                tests[pair].rates.push_back(rates[pair] * jitter(random));
        }
        for (PairTest& test : tests) campaign.record(std::move(test));
    }
}

}  // namespace assay::suite
