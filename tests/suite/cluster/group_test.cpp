#include "report/verdict/node/verdict.h"
#include "suite/cluster/host_state.h"
#include "suite/cluster/rounds.h"
#include "suite/run/supervisor/heartbeats.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

std::string failure_of(const std::string& host, const std::string& reason, int signal = 0) {
    return heartbeat_line({host, HostStatus::failed, reason, signal});
}

}  // namespace

TEST(Heartbeats, NamesWhoIsSilentButNotWhoIsDone) {
    Heartbeats heartbeats({"a", "b", "c"});
    const std::string late = heartbeat_line({"c"});
    EXPECT_EQ(heartbeats.add(heartbeat_line({"a"}) + "warning\n" + heartbeat_line({"b", HostStatus::done}) +
                                 late.substr(0, 12),
                             0),
              "warning\n");
    heartbeats.add(late.substr(12), 10);
    EXPECT_FALSE(heartbeats.describe_lost_hosts(12, false, ""));
    EXPECT_EQ(heartbeats.describe_lost_hosts(20, false, ""), "a stopped answering: unreachable or down");
}

TEST(Heartbeats, AHostThatNeverSpokeIsBlamedOnlyOnceTheJobHasFailed) {
    Heartbeats heartbeats({"a", "b"});
    heartbeats.add(heartbeat_line({"a"}), 0);
    EXPECT_FALSE(heartbeats.describe_lost_hosts(1, false, ""));
    EXPECT_EQ(heartbeats.describe_lost_hosts(1, true, "-----\nno route\nadvice\n"),
              "Assay never started on b: no route");
}

TEST(Heartbeats, AKilledRankIsNamedBeforeThoseThatMissedIt) {
    Heartbeats heartbeats({"a", "b", "c"});
    EXPECT_FALSE(heartbeats.awaits_failure_reports(0));
    heartbeats.add(
        failure_of("a", "a rank exited with status 14 ") + failure_of("b", "a rank exited with status 14"), 5);
    EXPECT_EQ(heartbeats.describe_lost_hosts(5, false, ""),
              "on a, a rank exited with status 14; on b, a rank exited with status 14");
    EXPECT_TRUE(heartbeats.awaits_failure_reports(6));
    heartbeats.add(failure_of("c", "a rank was ended by signal 15 (Terminated)", 15) +
                       failure_of("b", "a rank was ended by signal 9", 9),
                   6);
    EXPECT_FALSE(heartbeats.awaits_failure_reports(7));
    EXPECT_EQ(heartbeats.describe_lost_hosts(7, true, ""),
              "on b, a rank was ended by signal 9; on a, a rank exited with status 14");
}

TEST(Heartbeats, ManyComplaintsAreCounted) {
    Heartbeats heartbeats({"a", "b", "c", "d", "e"});
    heartbeats.add(failure_of("e", "a rank was ended by signal 15 (Terminated)", 15), 0);
    EXPECT_EQ(heartbeats.describe_lost_hosts(0, false, ""), "on e, a rank was ended by signal 15 (Terminated)");
    for (const char* host : {"a", "b", "c", "d"}) heartbeats.add(failure_of(host, "full"), 0);
    EXPECT_EQ(heartbeats.describe_lost_hosts(0, false, ""),
              "on a, full; on b, full; on c, full; and on 1 more");
}

TEST(GroupVerdict, IsTheWorstOfItsHosts) {
    Report group = healthy_report();
    group.members = {{"a", "1", "nodes/a", Result::accept}, {"b", "2", "nodes/b", Result::accept}};
    EXPECT_EQ(judge(group).result, Result::accept);
    group.members.push_back({"silent"});
    EXPECT_EQ(judge(group).result, Result::incomplete);
    group.members[0].result = Result::reject;
    EXPECT_EQ(judge(group).result, Result::reject);
}

TEST(GroupHealth, WhatHappensBetweenHostsIsJudgedAndAMissingAccountIsNotAccepted) {
    const std::string sick = ",1,-;mlx5_core 0000:18:00.0: device's health compromised - reached miss count";
    const HostState quiet{.counters = {{"tcp.retransmits", whole_node, 0}},
                          .gauges = {{"rdma.link_downed", "mlx5_0:1", 2}},
                          .logged = {{"topic", "3,70" + sick}},
                          .read = {"rdma", "kernel-log"}};
    const auto result = [](const HostState& opening, const HostState& closing) {
        Report report = healthy_report();
        for (const char* name : {"rdma", "kernel-log"})
            report.health.sources.push_back({name, ReadStatus::read, ReadStatus::read});
        add_health_between(opening, closing, report);
        return judge(report).result;
    };
    EXPECT_EQ(result(quiet, quiet), Result::accept);
    EXPECT_EQ(result({}, quiet), Result::incomplete);
    EXPECT_EQ(result(quiet, {}), Result::incomplete);
    HostState flapped = quiet;
    flapped.gauges[0].before = 5;
    EXPECT_EQ(result(quiet, flapped), Result::reject);
    HostState again = quiet;
    again.logged["topic"] = "3,95" + sick;
    EXPECT_EQ(result(quiet, again), Result::incomplete);

    const auto holding = [&](const std::vector<int>& numbers) {
        std::vector<std::string> records;
        for (const int number : numbers)
            records.insert(records.end(), {fmt::format("6,{},1,-;up, 3,4,5", number), " DEVICE=+a,7,8"});
        HostState state = quiet;
        state.log_span = unbroken_span_of(records);
        return state;
    };
    const HostState opening = holding({69, 70});
    EXPECT_EQ(result(opening, opening), Result::accept);
    EXPECT_EQ(result(opening, holding({71, 72})), Result::accept) << "only old lines were dropped";
    EXPECT_EQ(result(opening, holding({72, 73})), Result::incomplete);
    EXPECT_EQ(result(opening, holding({70, 71, 73})), Result::incomplete) << "dropped while it was read";
    EXPECT_EQ(result(opening, holding({0, 1})), Result::incomplete) << "rebooted";
}

TEST(GroupHealth, AGpuIsReadAgainAndKeepsTheFaultsOfItsOwnRun) {
    const GpuHealth sound{.uncorrected = 0, .nvlinks = {{0, true}}};
    const GpuHealth link_down{.uncorrected = 0, .nvlinks = {{0, false}}};
    const auto after = [](const GpuCheck& own, const std::vector<GpuCheck>& closing) {
        Report report{.gpus_after = {own}};
        add_health_between({}, {.gpus = closing}, report);
        return report.gpus_after.at(0);
    };
    const GpuCheck gone{"A", {}, GpuProblem{Cause::device_absent}}, silent{"A", {}, GpuProblem{}};
    EXPECT_EQ(after({"A", sound}, {{"A", GpuHealth{.uncorrected = 1}}}).health->uncorrected, 1);
    EXPECT_TRUE(after({"A", sound}, {gone}).problem);
    EXPECT_TRUE(after(gone, {{"A", sound}}).problem);
    EXPECT_FALSE(after({"A", link_down}, {{"A", sound}}).health->nvlinks.at(0).up);
    EXPECT_THAT(after({"A", sound}, {{"A", sound}}).health->unread, IsEmpty());
    EXPECT_EQ(after({"A", sound}, {}).health->unread.size(), 1);
    EXPECT_EQ(after({"A", sound}, {silent}).health->unread.size(), 1);
}

TEST(CampaignGroups, WrongSumsAndASlowGroupAreNamedEvenIfASecondTryIsRight) {
    Job collective{.probe = "mpi.allreduce"};
    Fabric fabric;
    for (int host = 0; host < 10; ++host) {
        fabric.hosts.push_back({std::to_string(host), std::to_string(host / 2)});
        collective.group.hosts.push_back(std::to_string(host));
    }
    bool first_try = true;
    const auto run = [&](const std::vector<Job>& jobs) {
        std::vector<Measurement> results;
        for (const Job& job : jobs) {
            const bool wrong = job.subject == "group:1" && std::exchange(first_try, false);
            results.push_back(
                wrong ? missing_result(job, "bus-bandwidth", Outcome::failed, Cause::wrong_result, "")
                      : figure(job.probe, "bus-bandwidth", job.subject == "group:3" ? 5 : 10, job.subject));
        }
        return results;
    };
    compare_groups(collective, run, fabric);
    std::map<std::string, FaultKind> found;
    for (const FabricFault& fault : fabric.faults) found[fault.subject] = fault.kind;
    EXPECT_EQ(found, (decltype(found){{"group:1", FaultKind::corrupt}, {"group:3", FaultKind::group}}));
}

TEST(Ports, OneWithALinkThatTheProbePassedOverIsNotAccepted) {
    Report report = healthy_report();
    report.inventory.rdma_ports = {{.device = "mlx5_0", .state = "ACTIVE"},
                                   {.device = "mlx5_1", .state = "DOWN"}};
    report.measurements.push_back(figure("rdma.verbs", "message-rate", 1, "mlx5_0:1"));
    EXPECT_EQ(judge(report).result, Result::accept);
    report.inventory.rdma_ports[1].state = "ACTIVE";
    EXPECT_EQ(judge(report).result, Result::incomplete);
    EXPECT_EQ(judge(report).findings.at(0).subject, "mlx5_1:1");
}

TEST(GroupVerdict, MpiOverTcpIsIncompleteOnlyWhereThereIsAFabric) {
    Report group = healthy_report();
    group.measurements[0].details = {{"transport", "tcp"}, {"fabric", "none"}, {"memlock", "64 KiB"}};
    EXPECT_EQ(judge(group).result, Result::accept);
    group.measurements[0].details["fabric"] = "rdma";
    EXPECT_EQ(judge(group).result, Result::incomplete);
    EXPECT_THAT(judge(group).findings.at(0).message, HasSubstr("64 KiB"));
}

}  // namespace assay::suite
