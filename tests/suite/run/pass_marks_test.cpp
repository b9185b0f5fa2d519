#include <rapidcheck/gtest.h>

#include "report/cost/unit_cost.h"
#include "report/render/render.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/baselines/cpu_families.h"
#include "report/verdict/node/scale.h"
#include "tests/suite/good_node.h"

namespace assay::suite {
namespace {

const Report& healthy_server() {
    static const Report report = GoodNode().finish();
    return report;
}

// The same, with GPUs of another model that give its best published results.
Report server_with(const std::string& gpu_name) {
    Report report = healthy_server();
    for (Gpu& gpu : report.inventory.gpus) gpu.device_id = gpu_name.substr(gpu_name.find(':') + 1);
    std::erase_if(report.measurements, [&](Measurement& m) {
        if (m.probe == "gpu.peer" || m.probe == "nccl.allreduce") return true;
        if (m.probe == "gpu.gemm") m.metric = "fp16";
        const Baseline* baseline = find_baseline(built_in_baselines(), gpu_name, m.probe, m.metric);
        if (baseline == nullptr) return false;
        // Where only a data sheet is known, `best` is beyond any GPU.
        const bool is_measured = !contains(baseline->source, "of the data sheet");
        m.samples.assign(6, is_measured ? baseline->best.value_or(0) : 1.6 * baseline->mark);
        summarize(m, 0.02);
        return false;
    });
    report.run.owed.clear();
    std::erase_if(report.run.required,
                  [](const std::string& probe) { return probe == "gpu.peer" || probe == "nccl.allreduce"; });
    return report;
}

std::vector<std::string> listed_gpus() {
    std::vector<std::string> names;
    for (const Baseline& baseline : built_in_baselines()) {
        if (baseline.probe == "gpu.gemm" && baseline.metric == "fp16") names.push_back(baseline.part);
    }
    return names;
}

// Drives have only a coarse mark.
std::vector<std::size_t> results_with_a_baseline(const Report& report) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < report.measurements.size(); ++i) {
        const Measurement& m = report.measurements[i];
        const bool is_marked = m.probe != "disk.iops" &&
                               std::ranges::any_of(healthy_server().expectations, [&](const Expectation& e) {
                                   return e.probe == m.probe && e.subject == m.subject &&
                                          e.source == FindingSource::hardware && e.pass_mark;
                               });
        if (is_marked) places.push_back(i);
    }
    return places;
}

// As a run would, it measures them twice more. A CPU's arithmetic falls with its clock.
Result result_with_half_speed(Report report, const std::vector<std::size_t>& places) {
    for (const std::size_t place : places) {
        for (double& sample : report.measurements[place].samples) sample /= 2;
        summarize(report.measurements[place], 0.02);
    }
    for (int round = 0; round < 2; ++round)
        report.retests.insert(report.retests.end(), report.measurements.begin(), report.measurements.end());
    return judge(report).result;
}

void check_subsets(const Report& report) {
    const std::vector<std::size_t> places = results_with_a_baseline(report);
    // Mostly of one probe, as slow peers are what could hide each other.
    const std::string probe = report.measurements[*rc::gen::elementOf(places)].probe;
    std::vector<std::size_t> some, more;
    for (const std::size_t place : places) {
        const int draw =
            *rc::gen::resize(100, rc::gen::inRange(0, report.measurements[place].probe == probe ? 3 : 60));
        if (draw == 0) some.push_back(place);
        if (draw <= 1) more.push_back(place);
    }
    RC_PRE(!some.empty());
    const Result first = result_with_half_speed(report, some);
    const Result second = result_with_half_speed(report, more);
    RC_ASSERT(first != Result::accept && second != Result::accept);
    RC_ASSERT(first != Result::reject || second == Result::reject);
}

}  // namespace

RC_GTEST_PROP(PassMarks, NoSubsetOfPartsAtHalfSpeedIsAcceptedAndMoreAreNeverBetter, ()) {
    check_subsets(healthy_server());
}

RC_GTEST_PROP(PassMarks, TheSameHoldsForEveryListedGpu, ()) {
    check_subsets(server_with(*rc::gen::elementOf(listed_gpus())));
}

TEST(PassMarks, EveryListedGpuIsAcceptedAtItsBestAndRejectedWithAllAtHalf) {
    for (const std::string& name : listed_gpus()) {
        const Report report = server_with(name);
        EXPECT_EQ(judge(report).result, Result::accept) << name << join(findings_in(judge(report)), "\n");
        for (const char* probe : {"gpu.gemm", "gpu.memory-bandwidth", "gpu.transfer"}) {
            std::vector<std::size_t> places = results_with_a_baseline(report);
            std::erase_if(places, [&](std::size_t i) { return report.measurements[i].probe != probe; });
            EXPECT_EQ(result_with_half_speed(report, places), Result::reject) << name << " " << probe;
        }
    }
}

TEST(PassMarks, TheReportAndItsPageGiveEachMarkItsSourceAndTheMargin) {
    const Report& report = healthy_server();
    const auto gemm = std::ranges::find_if(report.expectations, [](const Expectation& e) {
        return e.probe == "gpu.gemm" && e.source == FindingSource::hardware;
    });
    ASSERT_NE(gemm, report.expectations.end());
    EXPECT_NEAR(gemm->pass_mark.value_or(0), 498e12, 1e6);
    EXPECT_NEAR(gemm->margin.value_or(0), 100 * (660.0 / 498 - 1), 1e-6);
    EXPECT_THAT(gemm->basis, HasSubstr("lowest 668 TFLOP/s"));
    EXPECT_THAT(render_html(report),
                testing::AllOf(HasSubstr("498 TFLOP/s"), HasSubstr("Percent of the pass mark")));
}

TEST(PassMarks, TheSummaryStartsWithWhatHasNoneOrOnlyACoarseOne) {
    Report report = healthy_server();
    report.node.platform.kind = PlatformKind::vm;
    for (Disk& disk : report.inventory.disks) disk.attachment = "network";
    apply_verdict(report);
    EXPECT_THAT(render_summary(report),
                testing::StartsWith("Note     A virtual disk has no baseline. These have only coarse"));
    report.node.platform.kind = PlatformKind::emulated;
    apply_verdict(report);
    EXPECT_THAT(render_summary(report),
                testing::StartsWith("Note     This machine is emulated, so its speed is not checked."));
}

TEST(Retests, CountForAPartThatPassedAtFirst) {
    Report report = healthy_server();
    Measurement slow = *report.results("gpu.gemm", "bf16").at(3);
    slow.samples.assign(6, 260e12);
    summarize(slow, 0.02);
    report.retests = {slow};
    EXPECT_THAT(probes_to_retest(report), ElementsAre("gpu.gemm"));
    EXPECT_EQ(judge(report).result, Result::incomplete);
    report.retests.push_back(slow);
    EXPECT_THAT(findings_in(judge(report)), ElementsAre("reject slow-gpu GPU-3"));
}

TEST(AMissBetweenHosts, CountsAgainstTheGroupAndNoHost) {
    Report report = healthy_server();
    Measurement& between = report.measurements.emplace_back(
        figure("nccl.allreduce", "bus-bandwidth", 190e9, "group", Unit::bytes_per_second));
    between.details = {{"ranks", 32}, {"hosts", 8}};
    EXPECT_EQ(judge(report).result, Result::accept);
    report.order = parse_order("[floors]\n'nccl.allreduce bus-bandwidth' = '350 GB/s'", "order.toml");
    EXPECT_EQ(judge(report).result, Result::accept);
    Report group{.members = {{.host = "n1", .result = Result::accept}}, .measurements = {between}};
    group.measurements[0].subject = whole_node;
    group.order = order_for_group(*report.order);
    EXPECT_THAT(findings_in(judge(group)), ElementsAre("incomplete below-floor group:8-hosts"));
    group.retests = group.measurements;
    EXPECT_THAT(findings_in(judge(group)), ElementsAre("reject below-floor group:8-hosts"));
    report.order.reset();
    group.order.reset();
    between.samples.assign(6, 30e9);
    summarize(between, 0.02);
    apply_verdict(report);
    EXPECT_THAT(findings_in(report.verdict), ElementsAre("warning slow-between-hosts group"));
    group.members[0].between_hosts = miss_left_by(report);
    EXPECT_THAT(findings_in(judge(group)), ElementsAre("incomplete slow-between-hosts group:8-hosts"));
}

TEST(AnUnwatchedRun, IsMarkedAndUnpricedIfItsJitterShowsStealTime) {
    Report report = healthy_server();
    EXPECT_FALSE(mark_if_disturbed(report));
    report.measurements.push_back(figure("system.jitter", "steal", 0.6, "core:0", Unit::ratio));
    ASSERT_TRUE(mark_if_disturbed(report));
    EXPECT_THAT(findings_in(judge(report)), ElementsAre("incomplete disturbed node"));
    for (const Cost& cost : unit_costs(report, {1}))
        EXPECT_THAT(cost.metric, testing::AnyOf("run", "per-gpu-hour"));
}

TEST(Baselines, MistakesAreNamedWithTheirLine) {
    const std::map<std::string, std::string> mistakes{
        {"['gpu x']\n'gpu.gemm bf16' = '5 GB/s'", "own.toml:2: '5 GB/s' cannot be used"},
        {"['gpu x']\n'gpu.gemm bf61' = '5 TFLOP/s'", "Did you mean 'gpu.gemm bf16'"},
        {"['card x']\n'gpu.gemm bf16' = '5 TFLOP/s'", "'card x' is not a part"},
        {"['gpu x']\n'gpu.gemm bf16' = { best = '5 TFLOP/s' }", "own.toml:2: gpu.gemm bf16 needs a mark"},
        {"'gpu.gemm bf16' = '5 TFLOP/s'", "is out of place"},
        {"", "holds no baseline"}};
    for (const auto& mistake : mistakes)
        EXPECT_THAT(input_error_of([&] { parse_baselines(mistake.first, "own.toml"); }),
                    HasSubstr(mistake.second));
}

TEST(CpuFamilies, AreKnownBySignatureOrElseByName) {
    const auto channels = [](const MaybeText& signature, const char* model) {
        const CpuFamily* family = family_of({.model = model, .signature = signature});
        return family != nullptr ? family->channels : 0;
    };
    EXPECT_EQ(channels("GenuineIntel-6-173-1", "Intel(R) Xeon(R) 6980P"), 12);
    EXPECT_EQ(channels("GenuineIntel-6-173-1", "Intel(R) Xeon(R) 6767P"), 8);
    EXPECT_EQ(channels("AuthenticAMD-25-160-2", "AMD EPYC 8534P 64-Core Processor"), 6);
    EXPECT_EQ(channels("AuthenticAMD-25-160-2", "AMD EPYC 9754 128-Core Processor"), 12);
    EXPECT_EQ(channels({}, "INTEL(R) XEON(R) PLATINUM 8592+"), 8);
    EXPECT_EQ(channels("AuthenticAMD-25-97-2", "AMD Ryzen 9 7950X"), 0);
}

}  // namespace assay::suite
