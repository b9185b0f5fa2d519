#pragma once

#include <random>

#include "suite/cluster/campaign/campaign.h"

namespace assay::suite {

// The queue pairs, or TCP streams, that a pair of hosts runs on one rail.
inline constexpr int campaign_flows = 16;

enum class Routing {
    adaptive,  // Pairs share a switch's uplinks equally.
    hashed     // ECMP: each flow stays on one uplink, chosen at random, and links are shared max-min fairly.
};

// A leaf-and-spine network on each rail. Each leaf has one uplink to each spine. A good port or uplink carries
// 1 in each direction.
struct SimulatedNetwork {
    int hosts = 1024;
    int per_leaf = 32;
    std::size_t rails = 8;
    int oversubscription = 1;
    Routing routing = Routing::adaptive;
    int flows = campaign_flows;
    double noise = 0.01;
    bool leaves_named = true;
    bool shuffled = false;  // Whether the order of the list says nothing of the cabling.
    Pairing pairing = Pairing::rounds;
    std::vector<int> leaf_sizes;  // How many hosts of each leaf take part, if not all do.
    // What is left of the rate of a host's port, or of all uplinks of a leaf, on one rail.
    std::map<std::pair<int, std::size_t>, double> port_factors, leaf_factors;
    // The same for single uplinks of a leaf, by spine. Routes avoid one with 0.
    std::map<std::pair<int, std::size_t>, std::map<int, double>> uplink_factors;
    std::map<int, std::size_t> dies_in_round;

    static std::string host_name(int host) { return "n" + std::to_string(host); }
    static std::string leaf_name(int leaf) { return "s" + std::to_string(leaf); }
    static std::string rail_name(std::size_t rail) { return "r" + std::to_string(rail); }

    int uplinks() const { return std::max(1, per_leaf / oversubscription); }
    Fabric run(std::mt19937& random) const;
};

// The links that a flow crosses: its pair's ports, an uplink and a downlink.
using Route = std::array<int, 3>;

// What each flow gets when no flow could get more without taking from one that has no more than itself.
std::vector<double> max_min_rates(const std::vector<Route>& routes, std::vector<double> capacities);

}  // namespace assay::suite
