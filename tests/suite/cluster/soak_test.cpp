// What a soak's leader concludes from made-up traffic between eight hosts, whose clocks all differ.
#include "report/verdict/node/soak.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "report/base/json.h"
#include "suite/cluster/link_watch.h"
#include "suite/cluster/soak_log.h"

namespace assay::suite {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr SoakWindow healthy_second{100, 1};
using SecondOf = std::function<SoakWindow(int host, int partner, double time)>;

class MadeUpSoak {
public:
    explicit MadeUpSoak(std::map<std::string, std::string> leaves = {})
        : log({.planned_seconds = 200, .hosts = {"0", "1", "2", "3", "4", "5", "6", "7"}, .rails = {{"eth0"}}},
              std::move(leaves)) {
        for (int host = 0; host < 8; ++host) hear(host, 0, {"eth0", true});
    }

    void hear(int host, double time, const LinkState& state) {
        log.hear(std::to_string(host), {time + 1000 * host, {state}}, time);
    }

    // Twenty turns of ten seconds.
    Soak run(const SecondOf& second_of, const std::function<void(SoakTrace&)>& spoil = [](SoakTrace&) {}) {
        std::vector<Measurement> results{{.probe = "soak.allreduce", .value = 1, .samples = {1}}};
        for (int turn = 0; turn < 20; ++turn) {
            for (int host = 0; host < 8; ++host) {
                const int partner = partner_in_turn(host, turn, 8).value();
                const double start = 10.0 * turn + 1000 * host;
                SoakTrace trace{std::to_string(host), std::to_string(partner), 0, turn, start, start + 10};
                for (int second = 0; second < 10; ++second)
                    trace.windows.push_back(second_of(host, partner, 10 * turn + second));
                trace.checked_bytes = 1;
                spoil(trace);
                results.push_back(
                    {.probe = "soak.tcp", .value = 10, .details = {{trace_detail, to_json(trace)}}});
            }
        }
        log.add_round(results, 0, 200);
        Soak soak = log.record(200);
        soak.finished = true;
        return soak;
    }

    SoakLog log;
};

std::vector<std::string> events_of(const Soak& soak) {
    std::vector<std::string> events;
    events.reserve(soak.events.size());
    for (const SoakEvent& event : soak.events)
        events.push_back(
            fmt::format("{} {} {:.0f}-{:.0f}", name_of(event.kind), event.subject, event.start, event.end()));
    return events;
}

std::vector<std::string> verdicts_of(const Soak& soak) {
    std::vector<std::string> verdicts;
    for (const Finding& finding : soak_findings(soak))
        verdicts.push_back(fmt::format("{} {} {}", name_of(finding.severity), finding.rule, finding.subject));
    return verdicts;
}

SoakWindow slow_if(bool slow) { return slow ? SoakWindow{20, 1} : healthy_second; }

TEST(SoakTurns, EveryHostMeetsEveryOtherBeforeAnyPairMeetsAgain) {
    for (int hosts = 2; hosts <= 17; ++hosts) {
        std::set<std::pair<int, int>> met;
        for (int turn = 0; turn < hosts - 1 + hosts % 2; ++turn) {
            for (int host = 0; host < hosts; ++host) {
                const std::optional<int> partner = partner_in_turn(host, turn, hosts);
                if (!partner) continue;
                EXPECT_EQ(partner_in_turn(*partner, turn, hosts), host);
                met.emplace(host, *partner);
            }
        }
        EXPECT_EQ(std::ssize(met), hosts * (hosts - 1));
    }
}

TEST(SoakLog, RatesThatVaryAsCollidingFlowsDoAreNoEvent) {
    std::mt19937 random(1);
    const Soak soak = MadeUpSoak().run(
        [&](int, int, double) { return SoakWindow{std::uniform_real_distribution(55.0, 100.0)(random), 1}; });
    EXPECT_THAT(verdicts_of(soak), IsEmpty());
    EXPECT_EQ(describe_goodput(soak), "Goodput 100.00% over 3 min, with no interruption.");
}

TEST(SoakLog, ASlowLinkIsNamedAndItsPartnersAreNot) {
    const Soak soak = MadeUpSoak().run(
        [](int host, int, double time) { return slow_if(host == 5 && time >= 34 && time < 94); });
    EXPECT_THAT(events_of(soak), ElementsAre("slow 5/eth0 34-94"));
    EXPECT_THAT(verdicts_of(soak), ElementsAre("incomplete slow-spell 5/eth0"));
    EXPECT_NEAR(soak.goodput, 1 - 0.8 * 60 / 200, 1e-9);
    EXPECT_THAT(soak_seen_from("4", soak).events, IsEmpty());
}

TEST(SoakLog, AHostThatMeetsTwoSlowLinksInARowIsNotBlamed) {
    const Soak soak = MadeUpSoak().run([](int host, int, double) { return slow_if(host == 1 || host == 3); });
    EXPECT_THAT(verdicts_of(soak), ElementsAre("incomplete slow-spell 1/eth0", "incomplete slow-spell 3/eth0"));
}

TEST(SoakLog, OneSlowPairOrAWholeSlowRailBlamesNoHost) {
    const Soak soak = MadeUpSoak().run([](int host, int, double time) {
        return slow_if((host == 0 && time < 10) || (time >= 100 && time < 140));
    });
    EXPECT_THAT(verdicts_of(soak),
                ElementsAre("warning slow-spell 0~7/eth0", "incomplete slow-spell rail:eth0"));
}

TEST(SoakLog, PairsOnOneSwitchDoNotSetTheMarkForTheOthers) {
    std::map<std::string, std::string> leaves;
    for (int host = 0; host < 8; ++host) leaves[std::to_string(host)] = host < 7 ? "a" : "b";
    const auto oversubscribed = [](int host, int partner, double) {
        return slow_if(host == 7 || partner == 7);
    };
    EXPECT_THAT(events_of(MadeUpSoak(leaves).run(oversubscribed)), IsEmpty());
}

TEST(SoakLog, AStarvedCpuIsNeverBlamedOnALink) {
    const std::array<SecondOf, 3> starved{
        // It does not fill its queue, or does not empty its partner's.
        [](int host, int partner, double) {
            return host == 2 || partner == 2 ? SoakWindow{5, 0.1} : healthy_second;
        },
        // It fills its queue for only part of the time, at the link's full rate.
        [](int host, int, double) { return host == 2 ? SoakWindow{45, 0.55} : healthy_second; },
        // Its whole machine stands still, so its partner waits for the network.
        [](int host, int partner, double) {
            return host == 2 || partner == 2 ? SoakWindow{0, 1, host == 2} : healthy_second;
        }};
    for (const SecondOf& second_of : starved) {
        const Soak soak = MadeUpSoak().run(second_of);
        EXPECT_THAT(events_of(soak), IsEmpty());
        EXPECT_EQ(soak.starved_share, 0.25);
    }
}

TEST(SoakLog, AFlapExplainsItsPairsStallAndCostsItsTime) {
    MadeUpSoak made_up;
    made_up.hear(3, 41, {"eth0", false, 1});
    made_up.hear(3, 46, {"eth0", true, 1});
    const Soak soak = made_up.run([](int host, int partner, double time) {
        return (host == 3 || partner == 3) && time >= 41 && time < 49 ? SoakWindow{0, 1} : healthy_second;
    });
    EXPECT_THAT(events_of(soak), ElementsAre("down 3/eth0 41-46"));
    EXPECT_EQ(soak_findings(soak).at(0).message, "The link was down during the soak, at 0:00:41 for 5 s");
    EXPECT_NEAR(soak.goodput, 0.975, 1e-4);
    EXPECT_EQ(soak.seconds_between_interruptions, 200);
}

TEST(SoakLog, ThreeFlapsRejectALinkUnlessOtherHostsWentDownWithIt) {
    MadeUpSoak made_up;
    for (int flap = 1; flap <= 3; ++flap) {
        made_up.hear(0, 20 * flap, {"eth0", true, flap});  // Too short to be seen, but it was counted.
        for (const int host : {1, 2}) made_up.hear(host, 100 + 20 * flap, {"eth0", true, flap});
    }
    const Soak soak = made_up.run([](int, int, double) { return healthy_second; });
    EXPECT_THAT(verdicts_of(soak), ElementsAre("reject link-down 0/eth0", "incomplete link-down 1/eth0",
                                               "incomplete link-down 2/eth0"));
}

TEST(SoakLog, ErrorsThatFollowEachOtherAreOneEvent) {
    MadeUpSoak made_up;
    for (const auto& [time, count] : {std::pair{10, 2}, {30, 7}, {150, 8}})
        made_up.hear(4, time, {"eth0", true, 0, {{"symbol_error", count}}});
    const Soak soak = made_up.run([](int, int, double) { return healthy_second; });
    EXPECT_THAT(events_of(soak), ElementsAre("errors 4/eth0 10-30", "errors 4/eth0 150-150"));
    EXPECT_EQ(soak.events.at(0).detail, "symbol_error rose by 7");
    EXPECT_EQ(soak.events.at(1).detail, "symbol_error rose by 1");
    EXPECT_EQ(soak.goodput, 1);
}

TEST(SoakLog, WrongDataRejectsThePathAndAPortThatReachesNobodyIsNamed) {
    const auto spoil = [](SoakTrace& trace) {
        trace.corrupt = trace.host == "0" && trace.turn == 0;
        if (!trace.corrupt && trace.host != "2" && trace.partner != "2") return;
        trace.failure = "it failed";
        trace.windows.clear();
    };
    const Soak soak = MadeUpSoak().run([](int, int, double) { return healthy_second; }, spoil);
    EXPECT_THAT(verdicts_of(soak),
                UnorderedElementsAre("reject corrupt-link 0~7/eth0", "incomplete traffic-stopped 2/eth0"));
    EXPECT_THAT(verdicts_of(soak_seen_from("7", soak)), ElementsAre("incomplete corrupt-link 0~7/eth0"));
}

TEST(SoakLog, ASoakThatSentNothingIsNotAccepted) {
    MadeUpSoak made_up;
    EXPECT_FALSE(made_up.log.add_round({{.probe = "soak.tcp", .outcome = Outcome::skipped}}, 0, 200));
    Soak soak = made_up.log.record(200);
    soak.finished = true;
    EXPECT_THAT(verdicts_of(soak), ElementsAre("warning soak-failed group", "incomplete soak-short group"));
}

TEST(WatchedLinks, CountOnlyWhatRisesWhileTheyAreWatched) {
    const TempFolder top;
    const fs::path port = top.path() / "sys/class/infiniband/mlx5_0/ports/1";
    fs::create_directories(port / "counters");
    const auto set = [&](const char* state, const char* downs, const char* errors) {
        replace_file(port / "state", state);
        replace_file(port / "counters/link_downed", downs);
        replace_file(port / "counters/symbol_error", errors);
    };
    set("4: ACTIVE", "9", "50");
    WatchedLink link(Root(top.path()), "mlx5_0:1", true);
    EXPECT_EQ(link.read(), (LinkState{"mlx5_0:1", true}));
    set("2: INIT", "10", "0");
    EXPECT_EQ(link.read(), (LinkState{"mlx5_0:1", false, 1}));
    set("4: ACTIVE", "10", "3");
    EXPECT_EQ(link.read(), (LinkState{"mlx5_0:1", true, 1, {{"symbol_error", 3}}}));
}

}  // namespace
}  // namespace assay::suite
