#include <cmath>
#include <iostream>

#include "report/verdict/node/rules.h"
#include "tests/suite/cluster/network.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

using Named = std::set<std::string>;

Named faults_at(const Fabric& fabric, Severity severity) {
    Named named;
    for (const FabricFault& fault : fabric.faults) {
        if (fabric_finding(fault).severity == severity)
            named.insert(fmt::format("{} {}", name_of(fault.kind), fault.subject));
    }
    return named;
}

// Non-blocking and 2:1; with switches named, in cabling order without names, and in no order.
SimulatedNetwork network_of_kind(unsigned kind, SimulatedNetwork network) {
    network.oversubscription = 1 + static_cast<int>(kind % 2);
    network.leaves_named = kind / 2 % 3 == 0;
    network.shuffled = kind / 2 % 3 == 2;
    return network;
}

// A third of the faults take just the 10% that must be found.
double random_factor(std::mt19937& random) {
    return random() % 3 == 0 ? 0.9 : std::uniform_real_distribution(0.1, 0.9)(random);
}

// All of a switch's uplinks are slow, or some are dead, or some are slow.
std::string plant_slow_link(SimulatedNetwork& network, int leaf, std::size_t rail, std::mt19937& random) {
    const double factor = random_factor(random);
    const auto kind = random() % 3;
    if (kind == 0) {
        network.leaf_factors[{leaf, rail}] = factor;
    } else {
        const double loss = kind == 1 ? 1 : std::max(1 - factor, 1 - random_factor(random));
        const auto count = static_cast<int>(std::ceil((1 - factor) * network.uplinks() / loss - 1e-9));
        const auto first = static_cast<int>(random() % network.uplinks());
        for (int i = 0; i < count; ++i)
            network.uplink_factors[{leaf, rail}][(first + i) % network.uplinks()] = 1 - loss;
    }
    return "slow-link " + SimulatedNetwork::leaf_name(leaf) + "/" + SimulatedNetwork::rail_name(rail);
}

Named plant_faults(SimulatedNetwork& network, int count, std::mt19937& random) {
    Named planted;
    std::set<int> taken;
    while (std::ssize(planted) < count) {
        const auto host = static_cast<int>(random() % network.hosts);
        const std::size_t rail = random() % network.rails;
        const auto kind = random() % 20;
        if (!taken.insert(host).second) continue;
        if (kind == 0) {
            network.dies_in_round[host] = random() % 3;
        } else if (kind < 3 && network.leaves_named) {
            planted.insert(plant_slow_link(network, host / network.per_leaf, rail, random));
        } else if (kind < 10) {
            const double factor = random_factor(random);
            for (std::size_t each = 0; each < network.rails; ++each)
                network.port_factors[{host, each}] = factor;
            planted.insert("slow-node " + SimulatedNetwork::host_name(host));
        } else {
            network.port_factors[{host, rail}] = random_factor(random);
            planted.insert("slow-port " + SimulatedNetwork::host_name(host) + "/" +
                           SimulatedNetwork::rail_name(rail));
        }
    }
    return planted;
}

Fabric simulated(const SimulatedNetwork& network, unsigned seed = 1) {
    std::mt19937 random(seed);
    return network.run(random);
}

// What campaigns found in a series of fleets.
struct FleetTally {
    int fleets = 0, wrongly_rejected = 0, incomplete = 0, wrongly_oversubscribed = 0;
    std::size_t planted = 0, named = 0, most_rounds = 0;

    void add(const SimulatedNetwork& network, const Named& faults, std::mt19937& random) {
        const Fabric fabric = network.run(random);
        const auto count = [&](FaultKind kind) {
            return std::ranges::count(fabric.faults, kind, &FabricFault::kind);
        };
        const Named rejected = faults_at(fabric, Severity::reject);
        ++fleets;
        wrongly_rejected += std::ranges::includes(faults, rejected) ? 0 : 1;
        incomplete += faults_at(fabric, Severity::incomplete).empty() ? 0 : 1;
        wrongly_oversubscribed += network.oversubscription == 1 && count(FaultKind::oversubscribed) > 0 ? 1 : 0;
        planted += faults.size();
        named +=
            std::ranges::count_if(faults, [&](const std::string& fault) { return rejected.contains(fault); });
        most_rounds = std::max(most_rounds, fabric.rounds.size());
        EXPECT_EQ(count(FaultKind::lost), network.dies_in_round.size());
    }

    void print(const SimulatedNetwork& network) const {
        std::cout << fmt::format(
            "{} fleets of {} hosts, {}: {} wrongly rejected, {}; at most {} rounds\n", fleets, network.hosts,
            network.routing == Routing::hashed ? fmt::format("{} hashed flows", network.flows) : "equal shares",
            wrongly_rejected,
            planted > 0
                ? fmt::format("{} of {} faults named", named, planted)
                : fmt::format("{} incomplete, {} wrongly oversubscribed", incomplete, wrongly_oversubscribed),
            most_rounds);
    }
};

// Runs fleets of each kind, with the faults that `plant` puts in them.
template <class Plant>
FleetTally tally_fleets(const SimulatedNetwork& model, unsigned fleets, Plant plant) {
    FleetTally tally;
    for (unsigned seed = 0; seed < fleets; ++seed) {
        std::mt19937 random(seed);
        SimulatedNetwork network = network_of_kind(seed, model);
        const Named planted = plant(network, random);
        tally.add(network, planted, random);
    }
    tally.print(model);
    return tally;
}

Named no_faults(SimulatedNetwork&, std::mt19937&) { return {}; }

// Half the fleets have a fault for every 20 hosts, and the others fewer.
Named many_faults(SimulatedNetwork& network, std::mt19937& random) {
    const int most = network.hosts / 20;
    return plant_faults(network, random() % 2 == 0 ? most : 1 + static_cast<int>(random() % most), random);
}

// A missed link matters most where nothing else rejects the fleet.
Named one_slow_link(SimulatedNetwork& network, std::mt19937& random) {
    network.leaves_named = true;
    const auto leaf = static_cast<int>(random() % (network.hosts / network.per_leaf));
    const std::size_t rail = random() % network.rails;
    return {plant_slow_link(network, leaf, rail, random)};
}

void expect_accepted(const FleetTally& tally) {
    EXPECT_EQ(tally.wrongly_rejected, 0);
    EXPECT_EQ(tally.wrongly_oversubscribed, 0);
    EXPECT_LE(tally.incomplete * 100, tally.fleets);
}

void expect_named(const FleetTally& tally) {
    EXPECT_EQ(tally.wrongly_rejected, 0);
    EXPECT_GE(tally.named * 100, tally.planted * 99);
    EXPECT_LE(tally.most_rounds, 30);
}

// Small, noisy, or badly oversubscribed.
SimulatedNetwork odd_network(unsigned kind, std::mt19937& random) {
    SimulatedNetwork network = network_of_kind(kind, {});
    network.hosts = 2 + static_cast<int>(random() % 200);
    network.per_leaf = 8 << (random() % 3);
    network.rails = 1 + random() % 2;
    network.oversubscription = 1 << (random() % 4);
    network.noise = random() % 2 == 0 ? 0.01 : 0.05;
    return network;
}

Campaign campaign_of_four_switches() {
    std::vector<FabricHost> hosts(128);
    for (int host = 0; host < 128; ++host)
        hosts[host] = {SimulatedNetwork::host_name(host), SimulatedNetwork::leaf_name(host / 32)};
    return Campaign(hosts, {"rail"}, Pairing::rounds);
}

constexpr std::array routings{Routing::adaptive, Routing::hashed};
constexpr std::array fleet_sizes{128, 256, 1024};

}  // namespace

TEST(SimulatedNetwork, GivesWhatAHeldFlowLeavesToTheOthers) {
    EXPECT_THAT(max_min_rates({{0, 2, 4}, {0, 3, 5}, {1, 3, 5}}, {1, 1, 0.25, 2, 2, 2}),
                ElementsAre(0.25, 0.75, 1));
    EXPECT_THAT(max_min_rates({{0, 2, 4}, {0, 3, 5}, {1, 3, 5}}, {1, 1, 1, 1, 1, 0.5}),
                ElementsAre(0.75, 0.25, 0.25));
}

TEST(SlowCampaign, AcceptsHealthyFleetsOversubscribedOrNot) {
    for (const Routing routing : routings) {
        for (const int hosts : fleet_sizes)
            expect_accepted(tally_fleets({.hosts = hosts, .routing = routing}, 100, no_faults));
    }
}

TEST(SlowCampaign, NamesTheFaultsInThirtyRoundsAndBlamesNothingElse) {
    for (const Routing routing : routings) {
        for (const int hosts : fleet_sizes)
            expect_named(tally_fleets({.hosts = hosts, .routing = routing}, 60, many_faults));
    }
}

TEST(SlowCampaign, NamesASwitchThatLostATenthOfItsUplinkCapacity) {
    for (const Routing routing : routings) {
        for (const int hosts : fleet_sizes)
            expect_named(tally_fleets({.hosts = hosts, .rails = 2, .routing = routing}, 100, one_slow_link));
    }
}

TEST(SlowCampaign, RejectsNoHealthyFleetForTheCollisionsOfFewFlows) {
    for (const int flows : {1, 4}) {
        for (const int hosts : fleet_sizes) {
            const SimulatedNetwork model{.hosts = hosts, .routing = Routing::hashed, .flows = flows};
            EXPECT_EQ(tally_fleets(model, hosts < 1024 ? 100 : 30, no_faults).wrongly_rejected, 0);
        }
    }
}

TEST(SlowCampaign, AlmostNeverRejectsSmallNoisyOrBadlyOversubscribedFleetsWithHashedFlows) {
    for (const int flows : {1, 4, campaign_flows}) {
        int rejected = 0;
        for (unsigned seed = 0; seed < 2000; ++seed) {
            std::mt19937 random(seed);
            SimulatedNetwork network = odd_network(seed, random);
            network.routing = Routing::hashed;
            network.flows = flows;
            rejected += faults_at(network.run(random), Severity::reject).empty() ? 0 : 1;
        }
        std::cout << rejected << " of 2000 odd fleets rejected, with " << flows << " hashed flows\n";
        EXPECT_LE(rejected, 6);
    }
}

TEST(Campaign, AcceptsHealthyFleetsOversubscribedOrNot) {
    for (const Routing routing : routings)
        expect_accepted(tally_fleets({.hosts = 128, .routing = routing}, 24, no_faults));
}

TEST(Campaign, NamesTheFaultsAndBlamesNothingElse) {
    for (const Routing routing : routings) {
        expect_named(tally_fleets({.hosts = 256, .routing = routing}, 12, many_faults));
        expect_named(tally_fleets({.hosts = 128, .rails = 2, .routing = routing}, 24, one_slow_link));
    }
}

TEST(Campaign, RejectsNoHealthyFleetForTheCollisionsOfFewFlows) {
    for (const int flows : {1, 4}) {
        const SimulatedNetwork model{.hosts = 256, .routing = Routing::hashed, .flows = flows};
        EXPECT_EQ(tally_fleets(model, 12, no_faults).wrongly_rejected, 0);
    }
}

TEST(Campaign, RejectsNothingInSmallNoisyUnevenOrBadlyOversubscribedFleets) {
    for (unsigned seed = 0; seed < 240; ++seed) {
        for (const Routing routing : routings) {
            std::mt19937 random(seed);
            SimulatedNetwork network = odd_network(seed, random);
            network.routing = routing;
            EXPECT_THAT(faults_at(network.run(random), Severity::reject), IsEmpty()) << "seed " << seed;
        }
    }
}

// A scheduler gives a job some hosts of each switch, and the switches with most of them are the slowest.
TEST(Campaign, RejectsNoSwitchForHavingMoreHostsThanTheOthers) {
    for (unsigned seed = 0; seed < 300; ++seed) {
        std::mt19937 random(seed);
        SimulatedNetwork network{.hosts = 0,
                                 .per_leaf = 16,
                                 .rails = 1,
                                 .oversubscription = 1 + static_cast<int>(seed % 2),
                                 .routing = seed % 3 == 0 ? Routing::adaptive : Routing::hashed,
                                 .flows = seed % 3 == 1 ? 4 : campaign_flows};
        for (auto leaves = 3 + random() % 8; leaves > 0; --leaves) {
            network.leaf_sizes.push_back(std::min(16, 6 + static_cast<int>(random() % 14)));
            network.hosts += network.leaf_sizes.back();
        }
        EXPECT_THAT(faults_at(network.run(random), Severity::reject), IsEmpty()) << "seed " << seed;
    }
}

TEST(Campaign, JudgesALinkByItsTotalThoughMostPairsAreFast) {
    Campaign campaign = campaign_of_four_switches();
    for (Pairs pairs; !(pairs = campaign.next_round()).empty();) {
        for (const auto& [a, b] : pairs) {
            const bool on_slow_uplink = (a / 32 == 1) != (b / 32 == 1) && a % 4 == 0;
            campaign.record({.a = a, .b = b, .rates = {on_slow_uplink ? 0.5 : 1}});
        }
    }
    EXPECT_THAT(faults_at(campaign.conclude(), Severity::reject), ElementsAre("slow-link s1"));
}

TEST(Campaign, NamesASlowPathBetweenTwoSwitchesThatAreFineWithOthers) {
    Campaign campaign = campaign_of_four_switches();
    for (Pairs pairs; !(pairs = campaign.next_round()).empty();) {
        for (const auto& [a, b] : pairs)
            campaign.record({.a = a, .b = b, .rates = {a / 32 + b / 32 == 1 ? 0.9 : 1}});
    }
    EXPECT_THAT(faults_at(campaign.conclude(), Severity::reject), ElementsAre("slow-link s0~s1"));
}

TEST(Campaign, SlowPathsAreBlamedOnTheSwitchThatTheyHaveInCommon) {
    Campaign campaign = campaign_of_four_switches();
    for (Pairs pairs; !(pairs = campaign.next_round()).empty();) {
        for (const auto& [a, b] : pairs) {
            const auto [one, other] = std::minmax({a / 32, b / 32});
            campaign.record({.a = a, .b = b, .rates = {one == 0 && (other == 1 || other == 2) ? 0.9 : 1}});
        }
    }
    EXPECT_THAT(faults_at(campaign.conclude(), Severity::reject), ElementsAre("slow-link s0"));
}

TEST(Campaign, WarnsOfAnOversubscribedFabric) {
    for (const Routing routing : routings) {
        const Fabric fabric = simulated({.hosts = 128, .oversubscription = 2, .routing = routing});
        EXPECT_THAT(faults_at(fabric, Severity::warning), ElementsAre("oversubscribed fabric"));
    }
}

TEST(Campaign, TellsANodeFromTheOneLinkBetweenTwoSwitches) {
    SimulatedNetwork network{.hosts = 8,
                             .per_leaf = 4,
                             .rails = 1,
                             .port_factors = {{{2, 0}, 0.5}},
                             .leaf_factors = {{{1, 0}, 0.3}}};
    EXPECT_THAT(faults_at(simulated(network), Severity::reject),
                ElementsAre("slow-link s0~s1", "slow-node n2"));

    network.leaves_named = false;
    for (unsigned seed = 0; seed < 20; ++seed) {
        network.shuffled = seed > 0;
        const Fabric fabric = simulated(network, seed);
        EXPECT_THAT(faults_at(fabric, Severity::reject), testing::IsSubsetOf({"slow-node n2"}))
            << "seed " << seed;
        EXPECT_THAT(faults_at(fabric, Severity::incomplete), Contains(HasSubstr("slow-path")))
            << "seed " << seed;
    }
}

TEST(Campaign, HostsOnALoneSwitchMeetMoreThanTheirNeighbours) {
    const Fabric fabric = simulated({.hosts = 16, .per_leaf = 16, .rails = 1});
    std::set<int> partners;
    for (const PairTest& test : fabric.tests) {
        if (test.a == 0 || test.b == 0) partners.insert(test.a + test.b);
    }
    EXPECT_THAT(partners, ElementsAre(1, 2, 4, 8, 15));
}

TEST(Campaign, APortThatCarriesNothingIsNotAcceptedAndNotRejected) {
    const Fabric fabric = simulated({.hosts = 5, .rails = 2, .port_factors = {{{4, 1}, 0}}});
    EXPECT_THAT(faults_at(fabric, Severity::incomplete), ElementsAre("no-traffic n4/r1"));
    EXPECT_THAT(faults_at(fabric, Severity::reject), IsEmpty());
}

TEST(Campaign, ChangedDataIsBlamedOnTheHostThatThePairsHaveInCommon) {
    Campaign campaign({{"a"}, {"b"}, {"c"}, {"d"}}, {"rail"}, Pairing::all_pairs);
    for (Pairs pairs; !(pairs = campaign.next_round()).empty();) {
        for (const auto& [a, b] : pairs)
            campaign.record(
                {.a = a, .b = b, .rates = {1}, .corrupt = std::vector<int>(a == 2 || b == 2 ? 1 : 0)});
    }
    EXPECT_THAT(faults_at(campaign.conclude(), Severity::reject), ElementsAre("corrupt-link c"));
}

TEST(Pairings, AllPairsMeetOnce) {
    for (const int count : {2, 7, 8}) {
        std::multiset<std::pair<int, int>> met;
        for (const Pairs& round : all_pair_rounds(count)) {
            for (const auto& [a, b] : round) met.insert(std::minmax(a, b));
        }
        EXPECT_EQ(met.size(), count * (count - 1) / 2);
        EXPECT_EQ(std::set(met.begin(), met.end()).size(), met.size());
    }
}

}  // namespace assay::suite
