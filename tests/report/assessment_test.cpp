#include "report/verdict/node/verdict.h"
#include "tests/support.h"

namespace assay::report {
namespace {

std::string answer_to(const std::string& claim, const std::vector<Measurement>& figures) {
    const std::vector<Assessment> all = assess({.measurements = figures});
    return std::string(name_of(std::ranges::find(all, claim, &Assessment::claim)->answer));
}

std::vector<Measurement> jitter(double lost, double steal, double seconds) {
    std::vector figures{figure("system.jitter", "lost", lost, "core:0", Unit::ratio),
                        figure("system.jitter", "steal", steal, "core:0", Unit::ratio)};
    figures[0].details["seconds"] = seconds;
    return figures;
}

std::vector<Measurement> two_nodes(double local, double remote) {
    std::vector<Measurement> figures;
    for (const int from : {0, 1}) {
        for (const int to : {0, 1}) {
            figures.emplace_back(figure("memory.numa", "latency", from == to ? local : remote, "pair"))
                .params = {{"from", from}, {"to", to}};
        }
    }
    return figures;
}

}  // namespace

TEST(Assessment, CannotTellWithoutEvidence) {
    const std::vector<Assessment> all = assess(healthy_report());
    EXPECT_EQ(std::ranges::count(all, Answer::cannot_tell, &Assessment::answer), 5);
}

TEST(Assessment, StealShowsSharedCpusAndOnlyALongQuietShowsDedicatedOnes) {
    EXPECT_EQ(answer_to("dedicated-cpus", jitter(0.1, 0.08, 2)), "no");
    EXPECT_EQ(answer_to("dedicated-cpus", jitter(0.001, 0, 2)), "cannot-tell");
    EXPECT_EQ(answer_to("dedicated-cpus", jitter(0.001, 0, 20)), "yes");
    EXPECT_EQ(answer_to("dedicated-cpus", jitter(0.03, 0, 20)), "cannot-tell");
}

TEST(Assessment, ASwingInDistanceShowsFloatingCpus) {
    std::vector pairs{figure("memory.core-to-core", "one-way", 20e-9, "a"),
                      figure("memory.core-to-core", "one-way", 21e-9, "b")};
    EXPECT_EQ(answer_to("pinned-cpus", pairs), "cannot-tell");
    pairs.push_back(figure("memory.core-to-core", "one-way", 110e-9, "c"));
    EXPECT_EQ(answer_to("pinned-cpus", pairs), "yes");
    pairs[0].samples = {20e-9, 110e-9, 20e-9, 110e-9, 20e-9, 110e-9};
    EXPECT_EQ(answer_to("pinned-cpus", pairs), "no");
}

TEST(Assessment, HalvedThroughputShowsHiddenSiblingsUnlessTheGuestWasBusy) {
    const auto kept = [](double share) {
        return figure("system.smt", "kept-throughput", share, "core:0", Unit::ratio);
    };
    EXPECT_EQ(answer_to("whole-cores", {kept(0.99)}), "yes");
    EXPECT_EQ(answer_to("whole-cores", {kept(0.8)}), "cannot-tell");
    EXPECT_EQ(answer_to("whole-cores", {kept(0.51)}), "no");
    EXPECT_EQ(answer_to("whole-cores",
                        {kept(0.51), figure("system.jitter", "contention", 0.5, "core:0", Unit::ratio)}),
              "cannot-tell");
}

TEST(Assessment, ComparesTheAdvertisedNumaLayoutWithLatencies) {
    EXPECT_EQ(answer_to("numa-as-advertised", two_nodes(90, 140)), "yes");
    EXPECT_EQ(answer_to("numa-as-advertised", two_nodes(140, 90)), "no");
    EXPECT_EQ(answer_to("numa-as-advertised", two_nodes(115, 116)), "no");
    EXPECT_EQ(answer_to("numa-as-advertised", {figure("memory.numa", "reach", 90, "core:0"),
                                               figure("memory.numa", "reach", 150, "core:9")}),
              "no");
}

TEST(Assessment, HalvesAreIndependentOnlyIfNeitherLossIsLarge) {
    const auto losses = [](double compute, double bandwidth) {
        return std::vector{figure("system.halves", "compute-loss", compute),
                           figure("system.halves", "bandwidth-loss", bandwidth)};
    };
    EXPECT_EQ(answer_to("independent-halves", losses(0.01, 0.02)), "yes");
    EXPECT_EQ(answer_to("independent-halves", losses(0.01, 0.4)), "no");
}

}  // namespace assay::report
