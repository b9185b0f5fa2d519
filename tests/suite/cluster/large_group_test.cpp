#include "report/base/json.h"
#include "suite/cluster/group_report.h"
#include "suite/cluster/host_runs.h"
#include "suite/cluster/recovery.h"
#include "suite/config/hosts.h"
#include "suite/run/supervisor/heartbeats.h"
#include "suite/run/supervisor/transcript.h"
#include "suite/worker/harness/summands.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

std::string hosts_in(const std::string& list) {
    std::vector<std::string> hosts;
    add_hosts(hosts, list);
    return join(hosts, " ");
}

// Any mpirun that holds the bad host ends, with nothing to show.
struct FragileGroup {
    std::string bad;
    bool dead = false;
    std::set<std::string> hosts{"a", "b", "c", "d", "e"};

    std::vector<Measurement> run_one(const Job& job) const {
        if (std::ranges::count(job.group.hosts, bad) > 0)
            return {missing_result(job, "m", Outcome::failed, Cause::peer_lost, "a rank died")};
        return {figure(job.probe, "m", 1, job.subject)};
    }
    std::string outcomes(bool in_pairs) {
        const Job job{.probe = "p",
                      .metrics = {"m"},
                      .group = {.hosts = {hosts.begin(), hosts.end()}},
                      .in_pairs = in_pairs};
        const auto run = [&](const std::vector<Job>& jobs) {
            std::vector<Measurement> results;
            for (const Job& one : jobs) std::ranges::move(run_one(one), back_inserter(results));
            return results;
        };
        const auto find_alive = [&](const std::vector<std::string>& asked) {
            std::set<std::string> alive(asked.begin(), asked.end());
            if (dead) alive.erase(bad);
            return alive;
        };
        std::vector<std::string> words;
        for (const Measurement& m : run_past_failures(job, hosts, run, find_alive))
            words.push_back((m.measured() ? "" : "!") + m.subject);
        return join(words, " ");
    }
};

Report report_of_host(const Files& files, const std::string& host) {
    return parse_report(files.at("nodes/" + host + "/report.json"), host);
}

Files finished_group(Report& group, const HostReports& hosts) {
    Files files;
    finish_group_report(group, hosts, {.group = {.hosts = {"a", "b"}}}, Key::generate(), files);
    return files;
}

}  // namespace

TEST(HostRanges, AreSlurms) {
    EXPECT_EQ(hosts_in("gpu[008-010,15], login;GPU009"), "gpu008 gpu009 gpu010 gpu15 login");
    EXPECT_EQ(hosts_in("r[1-2]n[9-10].ib"), "r1n9.ib r1n10.ib r2n9.ib r2n10.ib");
    EXPECT_EQ(hosts_in("10.0.0.[1, 3-4]"), "10.0.0.1 10.0.0.3 10.0.0.4");
    for (const char* bad : {"n[4-1]", "n[a-c]", "n[]", "n[1-]", "n[-1]", "n[[1-2]]"})
        EXPECT_THAT(input_error_of([&] { hosts_in(bad); }), HasSubstr("Write gpu[001-064")) << bad;
    EXPECT_THAT(input_error_of([] { hosts_in("n[1-4"); }), HasSubstr("has no closing ]"));
    EXPECT_THAT(input_error_of([] { hosts_in("n1]"); }), HasSubstr("not a host name"));
    for (const char* huge : {"n[0-4294967295]", "n[1-999]x[1-999]"})
        EXPECT_THAT(input_error_of([&] { hosts_in(huge); }), HasSubstr("more than 65536 hosts"));
}

TEST(Summands, AddUpExactlyInAnyOrderOnTheLargestClusters) {
    for (const int gpus : {2, 61, 62, 8192, 16384, 58000}) {
        float sum = 0;
        for (int rank = 0; rank < gpus; ++rank) sum += static_cast<float>(256 + nccl_summands.of_rank(rank));
        EXPECT_EQ(static_cast<std::int64_t>(sum), 256LL * gpus + nccl_summands.total(gpus));
        EXPECT_LT(sum, 0x1p24);
    }
    constexpr std::int64_t ranks = 2000000, item = (1 << 20) - 1;
    double sum = 0;
    for (int rank = 0; rank < ranks; ++rank) sum += static_cast<double>(item + mpi_summands.of_rank(rank));
    EXPECT_EQ(static_cast<std::int64_t>(sum), item * ranks + mpi_summands.total(ranks));
    EXPECT_LT(sum, 0x1p53);
}

TEST(Ring, HasEveryHostMeetBothNeighboursOnce) {
    for (int hosts = 3; hosts < 9; ++hosts) {
        std::multiset<int> starts;
        for (int round = 0; round < ring_rounds(hosts); ++round) {
            std::set<int> busy;
            for (const auto& [first, second] : ring_pairs(hosts, round)) {
                EXPECT_EQ(second, (first + 1) % hosts);
                EXPECT_TRUE(busy.insert(first).second && busy.insert(second).second);
                starts.insert(first);
            }
        }
        EXPECT_EQ(std::ssize(starts), hosts);
        EXPECT_EQ(std::ssize(std::set(starts.begin(), starts.end())), hosts);
    }
}

TEST(Recovery, AFailedPairCostsThatPairAlone) {
    FragileGroup group{"c"};
    EXPECT_EQ(group.outcomes(true), "!group a>b !c>d !b>c d>e e>a");
    EXPECT_EQ(group.hosts.size(), 5);
}

TEST(Recovery, ADeadHostDropsOutAndTheOthersCloseTheRing) {
    FragileGroup group{"c", true};
    EXPECT_EQ(group.outcomes(true), "!group !c a>b d>e b>d e>a");
    EXPECT_FALSE(group.hosts.contains("c"));
    EXPECT_EQ((FragileGroup{"c", true}.outcomes(false)), "!group !c node");
    EXPECT_EQ((FragileGroup{"c"}.outcomes(false)), "!node");
}

TEST(KilledRank, IsFoundInWhatMpirunSays) {
    EXPECT_EQ(killed_rank_in(
                  "prterun noticed that process rank 3 with PID 7 on node n2 exited on\nsignal 9 (Killed)."),
              "on n2, a rank was ended by signal 9 (Killed)");
    EXPECT_FALSE(killed_rank_in("rank 0 on node n1 exited on signal 15 (Terminated)."));
    EXPECT_FALSE(killed_rank_in("exited on signal"));
}

TEST(Transcript, GrowsWithTheGroup) {
    const std::string line = to_json(WorkerMessage{figure("p", "m", 1)}) + std::string(mib, ' ') + "\n";
    for (const std::size_t hosts : {2, 8}) {
        Transcript transcript(
            {.probe = "p", .metrics = {"m"}, .group = {.hosts = std::vector<std::string>(hosts)}});
        for (int i = 0; i < 67; ++i) transcript.add(line);
        EXPECT_EQ(transcript.is_malformed(), hosts == 2);
    }
}

TEST(HostRuns, AHostThatDiesKeepsAllThatItHadFinishedAndIsNotAccepted) {
    Report own = healthy_report();
    own.health.hops.emplace_back();
    own.burn_in = BurnIn{.planned_seconds = 100};
    UpdateWriter writer;
    HostRuns runs;
    EXPECT_TRUE(runs.hear("a", writer.update(own, 0)));
    for (const char* metric : {"fp32", "int8"}) {
        own.measurements.push_back(figure("cpu.flops", metric, 1));
        ++own.burn_in->rounds;
        EXPECT_FALSE(runs.hear("a", from_json<HostMessage>(to_json(writer.update(own, 9)), "a")));
    }
    runs.close(
        {missing_result({.subject = "a"}, "seconds", Outcome::failed, Cause::peer_lost, "a stopped answering")},
        false);
    EXPECT_THAT(runs.finished(), IsEmpty());

    Report group{.schema = report_schema};
    const Report kept = report_of_host(finished_group(group, runs.reports()), "a");
    EXPECT_EQ(to_json(kept.measurements), to_json(own.measurements));
    EXPECT_EQ(kept.burn_in->rounds, 2);
    EXPECT_EQ(kept.run.fault, "a stopped answering");
    EXPECT_EQ(kept.verdict.result, Result::incomplete);
    EXPECT_THAT(kept.health.hops, IsEmpty());
}

TEST(GroupReport, CallsNoMachineBareMetalUnheardAndNeverAcceptsAsAnInterim) {
    Report silent{.schema = report_schema};
    finished_group(silent, {});
    EXPECT_EQ(silent.node.platform.kind, PlatformKind::unknown);

    Report interim{.schema = report_schema, .run = {.interim = true}};
    const Files files = finished_group(interim, {{"a", healthy_report()}, {"b", healthy_report()}});
    EXPECT_EQ(report_of_host(files, "a").verdict.findings.at(0).rule, "interim");
    EXPECT_EQ(interim.verdict.result, Result::incomplete);
}

TEST(GroupReport, EachEndOfALinkKnowsItByItsOwnPortAndAnUntunedHostIsJudgedAsDelivered) {
    Measurement link = figure("rdma.verbs", "write-bandwidth", 1, "a>b/mlx5_0:1");
    link.details["peer_port"] = "mlx5_7:1";
    Report group{.schema = report_schema, .measurements = {link, link}};
    group.measurements.back().phase = Phase::tuned;
    Report host = healthy_report();
    host.inventory.rdma_ports = {{.device = "mlx5_7"}};
    const Files files = finished_group(group, {{"a", host}, {"b", host}});
    EXPECT_EQ(report_of_host(files, "a").measurements.back().subject, "a>b/mlx5_0:1");
    const Report b = report_of_host(files, "b");
    EXPECT_EQ(b.measurements.back().subject, "a>b/mlx5_7:1");
    EXPECT_EQ(b.verdict.phase, Phase::delivered);
    EXPECT_EQ(b.verdict.result, Result::accept);
}

}  // namespace assay::suite
