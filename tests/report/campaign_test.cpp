#include <iostream>

#include "report/verdict/rules.h"
#include "tests/report/network.h"
#include "tests/support.h"

namespace assay {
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
SimulatedNetwork network_of_kind(int kind) {
    return {
        .oversubscription = 1.0 + kind % 2, .leaves_named = kind / 2 % 3 == 0, .shuffled = kind / 2 % 3 == 2};
}

// A third of the faults take just the 10% that must be found.
Named plant_faults(SimulatedNetwork& network, int count, std::mt19937& random) {
    Named planted;
    std::set<int> taken;
    const auto loss = [&] {
        return random() % 3 == 0 ? 0.9 : std::uniform_real_distribution(0.1, 0.9)(random);
    };
    while (std::ssize(planted) < count) {
        const auto host = static_cast<int>(random() % network.hosts);
        const std::size_t rail = random() % network.rails;
        const std::string suffix = "/" + SimulatedNetwork::rail_name(rail);
        const auto kind = random() % 20;
        if (!taken.insert(host).second) continue;
        if (kind == 0) {
            network.dies_in_round[host] = random() % 3;
        } else if (kind < 3 && network.leaves_named) {
            network.leaf_factors[{host / network.per_leaf, rail}] = loss();
            planted.insert("slow-link " + SimulatedNetwork::leaf_name(host / network.per_leaf) + suffix);
        } else if (kind < 10) {
            const double factor = loss();
            for (std::size_t each = 0; each < network.rails; ++each)
                network.port_factors[{host, each}] = factor;
            planted.insert("slow-node " + SimulatedNetwork::host_name(host));
        } else {
            network.port_factors[{host, rail}] = loss();
            planted.insert("slow-port " + SimulatedNetwork::host_name(host) + suffix);
        }
    }
    return planted;
}

Fabric simulated(const SimulatedNetwork& network, unsigned seed = 1) {
    std::mt19937 random(seed);
    return network.run(random);
}

}  // namespace

TEST(Campaign, NamesTheFaultsOfAThousandNodesInThirtyRoundsAndBlamesNothingElse) {
    std::size_t planted_in_all = 0;
    std::size_t named_in_all = 0;
    std::size_t most_rounds = 0;
    for (int seed = 0; seed < 60; ++seed) {
        std::mt19937 random(seed);
        SimulatedNetwork network = network_of_kind(seed);
        const Named planted =
            plant_faults(network, seed < 30 ? 51 : 1 + static_cast<int>(random() % 51), random);
        const Fabric fabric = network.run(random);
        const Named named = faults_at(fabric, Severity::reject);
        EXPECT_THAT(named, testing::IsSubsetOf(planted)) << "seed " << seed;
        EXPECT_EQ(std::ranges::count(fabric.faults, FaultKind::lost, &FabricFault::kind),
                  network.dies_in_round.size());
        planted_in_all += planted.size();
        named_in_all +=
            std::ranges::count_if(named, [&](const std::string& fault) { return planted.contains(fault); });
        most_rounds = std::max(most_rounds, fabric.rounds.size());
    }
    std::cout << named_in_all << " of " << planted_in_all << " faults named, in at most " << most_rounds
              << " rounds\n";
    EXPECT_GE(named_in_all * 100, planted_in_all * 99);
    EXPECT_LE(most_rounds, 30);
}

TEST(Campaign, AcceptsHealthyFleetsOversubscribedOrNot) {
    int accepted = 0;
    for (int seed = 0; seed < 100; ++seed) {
        const Fabric fabric = simulated(network_of_kind(seed), seed);
        accepted +=
            faults_at(fabric, Severity::reject).empty() && faults_at(fabric, Severity::incomplete).empty() ? 1
                                                                                                           : 0;
    }
    std::cout << accepted << " of 100 healthy fleets accepted\n";
    EXPECT_GE(accepted, 99);
}

TEST(Campaign, RejectsNothingInSmallNoisyUnevenOrBadlyOversubscribedFleets) {
    for (unsigned seed = 0; seed < 240; ++seed) {
        std::mt19937 random(seed);
        SimulatedNetwork network = network_of_kind(static_cast<int>(seed));
        network.hosts = 2 + static_cast<int>(random() % 200);
        network.per_leaf = 8 << (random() % 3);
        network.rails = 1 + random() % 2;
        network.oversubscription = 1 << (random() % 4);
        network.noise = random() % 2 == 0 ? 0.01 : 0.05;
        EXPECT_THAT(faults_at(network.run(random), Severity::reject), IsEmpty()) << "seed " << seed;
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

}  // namespace assay
