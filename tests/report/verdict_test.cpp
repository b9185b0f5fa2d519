#include "report/verdict/node/verdict.h"

#include <rapidcheck/gtest.h>

#include "tests/support.h"

namespace assay::report {
namespace {

std::vector<std::string> findings_on(const Report& report) {
    std::vector<std::string> found;
    for (const Finding& f : judge(report).findings)
        found.push_back(fmt::format("{} {} {}", name_of(f.severity), f.rule, f.subject));
    return found;
}

Measurement absent(const std::string& probe, Outcome outcome, Cause cause) {
    return {.probe = probe, .metric = "m", .outcome = outcome, .cause = cause, .reason = "why"};
}

Report with_cores(std::initializer_list<double> rates) {
    Report report = healthy_report();
    for (int core = 0; const double rate : rates)
        report.measurements.push_back(figure("cpu.flops", "fp64", rate, fmt::format("core:{}", core++)));
    return report;
}

}  // namespace

TEST(Verdict, AcceptsASoundRunAndStatesItsScope) {
    const Verdict verdict = judge(whole_run());
    EXPECT_EQ(verdict.result, Result::accept);
    EXPECT_THAT(verdict.findings, IsEmpty());
    EXPECT_THAT(verdict.scope, HasSubstr("Ran 2 probes of the quick plan on 4 of 4 CPUs, as delivered"));
}

RC_GTEST_PROP(Verdict, NoMissingFigureIsAcceptedAndOnlyTheNodesFaultsReject, ()) {
    const auto cause = static_cast<Cause>(*rc::gen::inRange<std::size_t>(1, names(Cause{}).size()));
    const auto outcome = static_cast<Outcome>(*rc::gen::inRange<std::size_t>(1, names(Outcome{}).size()));
    Report report = healthy_report();
    report.measurements.push_back(absent("cpu.flops", outcome, cause));
    const bool fault = cause == Cause::wrong_result || cause == Cause::device_error;
    RC_ASSERT(name_of(judge(report).result) == (fault ? "reject" : "incomplete"));
}

TEST(Verdict, ARequiredProbeMustHaveRunInTheFinalPhase) {
    Report report = healthy_report();
    report.run.required.emplace_back("cpu.gemm");
    report.measurements.emplace_back(figure("cpu.gemm", "fp64", 1)).phase = Phase::tuned;
    EXPECT_THAT(findings_on(report), Contains("incomplete not-measured node"));
}

TEST(Verdict, AWrongResultBeforeTuningStillRejects) {
    Report report = healthy_report();
    report.measurements[0].phase = Phase::tuned;
    report.measurements.push_back(absent("cpu.flops", Outcome::failed, Cause::wrong_result));
    EXPECT_EQ(judge(report).result, Result::reject);
}

TEST(Verdict, AProbeThatDoesNotApplyWarnsUnlessItWasAskedFor) {
    Report report = whole_run();
    report.run.required.emplace_back("mpi.latency");
    report.measurements.push_back(absent("mpi.latency", Outcome::skipped, Cause::not_applicable));
    EXPECT_THAT(findings_on(report), ElementsAre("warning not-applicable node"));
    report.run.only = {"cpu.flops", "mpi.latency"};
    EXPECT_EQ(judge(report).result, Result::incomplete);
}

TEST(Verdict, NothingMeasuredAndZeroWorkAreIncomplete) {
    EXPECT_EQ(judge(Report{}).result, Result::incomplete);
    Report report = healthy_report();
    report.measurements[0].value = 0;
    EXPECT_THAT(findings_on(report), Contains("incomplete no-work node"));
}

TEST(Verdict, AGpuThatNobodyMeasuredIsNotAccepted) {
    Report report = whole_run();
    report.inventory.gpus.push_back({"0000:17:00.0", "NVIDIA", "2330"});
    EXPECT_THAT(findings_on(report), ElementsAre("incomplete gpu-not-measured 0000:17:00.0"));
}

TEST(Verdict, NamesOneSlowCore) {
    EXPECT_THAT(findings_on(with_cores({100, 99, 90, 101})), IsEmpty());
    EXPECT_THAT(findings_on(with_cores({100, 99, 80, 101})), ElementsAre("warning slow-core core:2"));
    Report report = with_cores({100, 99, 50, 101});
    EXPECT_THAT(findings_on(report), ElementsAre("incomplete slow-core core:2"));
    report.node.platform.kind = PlatformKind::vm;
    EXPECT_THAT(findings_on(report), ElementsAre("warning slow-core core:2"));
}

TEST(Verdict, AWholeSlowSocketDoesNotHideItself) {
    EXPECT_EQ(judge(with_cores({100, 100, 100, 70, 70, 70})).result, Result::incomplete);
}

TEST(Verdict, NamesDisksThatWereLeftOutOrNeverCameUp) {
    Report report = healthy_report();
    report.run.required.emplace_back("disk.iops");
    report.measurements.push_back(figure("disk.iops", "randread-4k", 1, "A"));
    report.inventory.disks = {{.name = "sda", .serial = "A"}, {.name = "sdb", .serial = "B"}};
    report.inventory.pci = {{.address = "0000:01:00.0", .class_id = "0108"}};
    EXPECT_THAT(findings_on(report),
                ElementsAre("incomplete storage-without-driver 0000:01:00.0", "warning disks-left-out node"));
    EXPECT_THAT(judge(report).scope, HasSubstr("1 of 2 disks"));
}

TEST(Verdict, EfficiencyCoresAreNotSlowCores) {
    Report report = with_cores({100, 100, 100, 30, 30});
    for (const std::size_t i : {4, 5}) report.measurements[i].details["core_kind"] = 1;
    EXPECT_THAT(findings_on(report), IsEmpty());
}

TEST(Verdict, ABusyCoreIsBlamedOnTheProcessNotTheHardware) {
    Report report = with_cores({100, 50, 100});
    report.measurements.push_back(figure("system.jitter", "contention", 0.5, "core:1", Unit::ratio));
    EXPECT_THAT(findings_on(report), ElementsAre("warning busy-core core:1"));
}

TEST(Verdict, MarkedFiguresAreNotJudged) {
    Report report = with_cores({100, 10, 100});
    for (Measurement& m : report.measurements) m.mark(Mark::cpu_quota);
    EXPECT_THAT(findings_on(report), ElementsAre("incomplete not-checked node", "warning marked node"));
}

TEST(Verdict, TuningThatWasDeniedOrNotUndoneIsIncomplete) {
    Report report = healthy_report();
    report.tuning = {{.knob = "smt", .target = "node", .before = "on", .outcome = ChangeOutcome::denied}};
    EXPECT_THAT(findings_on(report), ElementsAre("incomplete not-tuned node"));
    report.tuning[0].outcome = ChangeOutcome::applied;
    report.tuning[0].restored = "off";
    EXPECT_THAT(findings_on(report), ElementsAre("incomplete not-restored node"));
    report.tuning[0].restored = "on";
    EXPECT_THAT(findings_on(report), IsEmpty());
}

}  // namespace assay::report
