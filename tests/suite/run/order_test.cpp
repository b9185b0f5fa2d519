#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "report/input/quantity.h"
#include "tests/suite/good_node.h"

namespace assay::suite {
namespace {

std::vector<std::string> against(const std::string& order) {
    GoodNode node;
    node.order(order);
    return findings_in(node.finish().verdict);
}

// The floor is 100. Each list is the samples of one attempt.
std::vector<std::string> after_attempts(const std::vector<std::vector<double>>& attempts) {
    Report report = healthy_report();
    report.measurements.clear();
    report.order = parse_order("[floors]\n'cpu.flops fp64' = '100 FLOP/s'", "order.toml");
    for (const std::vector<double>& samples : attempts) {
        Measurement m = figure("cpu.flops", "fp64", 1);
        m.samples = samples;
        summarize(m, 0.02);
        (report.measurements.empty() ? report.measurements : report.retests).push_back(m);
    }
    std::vector<std::string> found = findings_in(judge(report));
    if (!probes_to_retest(report).empty()) found.emplace_back("again");
    return found;
}

const Report& accepted_against_its_order() {
    static const Report report = [] {
        GoodNode node;
        node.order(order_text_from(node.start(), 0.1));
        return node.finish();
    }();
    return report;
}

}  // namespace

TEST(Quantity, ReadsHumanUnits) {
    const std::map<std::string, Quantity> written{{"380 Gb/s", {47.5e9, Unit::bytes_per_second}},
                                                  {"380Gbps", {47.5e9, Unit::bytes_per_second}},
                                                  {"380 gbit/s", {47.5e9, Unit::bytes_per_second}},
                                                  {"48 GB/s", {48e9, Unit::bytes_per_second}},
                                                  {"2 GiB/s", {2.0 * gib, Unit::bytes_per_second}},
                                                  {"2 us", {2e-6, Unit::seconds}},
                                                  {"2\u00a0\u00b5s", {2e-6, Unit::seconds}},
                                                  {"1.5 TFLOPS", {1.5e12, Unit::flops}},
                                                  {"900k IOPS", {9e5, Unit::ops_per_second}},
                                                  {"1200 TOPS", {1.2e15, Unit::ops_per_second}},
                                                  {"3.2 GHz", {3.2e9, Unit::hertz}},
                                                  {"2 %", {0.02, Unit::ratio}}};
    for (const auto& [text, due] : written) {
        EXPECT_DOUBLE_EQ(parse_quantity(text).value, due.value) << text;
        EXPECT_EQ(parse_quantity(text).unit, due.unit) << text;
    }
    EXPECT_EQ(parse_size("2 TB", Gigabyte::binary), 2048.0 * gib);
    EXPECT_EQ(parse_size("3.84TB", Gigabyte::decimal), 3.84e12);
}

TEST(Order, NoMistakeIsPassedOver) {
    const std::map<std::string, std::string> mistakes{
        {"[gpu]\ncount = 8", ":2: An order has no key 'gpu.count'. Did you mean 'gpus'?"},
        {"[gpus]\ncuont = 8", ":2: [gpus] has no key 'cuont'. Did you mean 'count'?"},
        {"[gpus]\ncount = 0", "is not a count"},
        {"[gpus]\nprobes = ['cpu']", "[gpus] has no key 'probes'"},
        {"[node]\nplatform = 'baremetal'", "Did you mean 'bare-metal'?"},
        {"[[disks]]\ncount = 1", ":1: an order cannot have [[lists]]"},
        {"[disks.a]\nsize = '1 TB'\n[disks.b]\ncount = 1", "Give each a count"},
        {"[memory]\nsize = 512", "has no unit"},
        {"[nics]\nrate = '2 us'", "is not a link rate"},
        {"probes = ['cpu.flop']", "Did you mean 'cpu.flops'?"},
        {"health = ['edca']", "Did you mean 'edac'?"},
        {"burn-in = 48", "has no unit"},
        {"[floors]\n'cpu.flop fp64' = '1 TFLOP/s'", "Did you mean 'cpu.flops'?"},
        {"[floors]\n'cpu.flops fp46' = '1 TFLOP/s'", "cpu.flops has no metric 'fp46'"},
        {"[floors]\n'cpu.flops' = '1 TFLOP/s'", "names a probe and a metric"},
        {"[floors]\n'cpu.flops fp64 node' = '1 TFLOP/s'", "is not a parameter"},
        {"[floors]\n'cpu.flops fp64' = 1e12", "has no unit"},
        {"[floors]\n'cpu.flops fp64' = '1,5 TFLOP/s'", "has a comma"},
        {"[floors]\n'cpu.flops fp64' = '-1 TFLOP/s'", "number above 0"},
        {"[floors]\n'cpu.flops fp64' = 'nan TFLOP/s'", "number above 0"},
        {"[floors]\n'memory.bandwidth triad' = '40 gb/s'", "could be bits or bytes"},
        {"name = 'x'", "asks for nothing"}};
    for (const auto& mistake : mistakes)
        EXPECT_THAT(input_error_of([&] { parse_order(mistake.first, "order.toml"); }),
                    HasSubstr(mistake.second));
}

TEST(Order, WhatCannotBeCheckedIsIncomplete) {
    EXPECT_THAT(against("[floors]\n'cpu.flops fp64' = '1 GB/s'"), ElementsAre("incomplete order-unit node"));
    for (const char* order :
         {"[floors]\n'cpu.fft fp64' = '1 GFLOP/s'", "[floors]\n'gpu.gemm bf16 mdoe=sustained' = '1 GFLOP/s'",
          "[floors]\n'cpu.flops fp64 subject=cpu:*' = '1 GFLOP/s'", "probes = ['cpu.fft']", "burn-in = '1h'"}) {
        EXPECT_THAT(against(order), ElementsAre("incomplete order-unmeasured node")) << order;
    }
    EXPECT_THAT(against("[node]\nproduct = 'R760'"), ElementsAre("incomplete order-unknown node"));
}

TEST(Order, AFloorIsForEachPartAndNeverForTheirSum) {
    GoodNode node;
    node.start().measurements.push_back(
        figure("disk.iops", "randread-4k", 3e6, whole_node, Unit::ops_per_second));
    node.order("[floors]\ndisk.iops.randread-4k = '2M IOPS'\n'disk.iops randread-4k subject=node' = '2M IOPS'");
    EXPECT_THAT(
        findings_in(node.finish().verdict),
        ElementsAre("reject below-floor DISK0", "reject below-floor DISK1", "reject below-floor DISK2"));
}

TEST(Order, AMarkedFigureMeetsNoFloor) {
    GoodNode node;
    for (Measurement& m : node.start().measurements) {
        if (m.subject == "DISK1") m.mark(Mark::buffered);
    }
    node.order("[floors]\n'disk.iops randread-4k' = '1k IOPS'");
    EXPECT_THAT(findings_in(node.finish().verdict), Contains("incomplete order-unmeasured DISK1"));
}

TEST(Order, ModelsMatchByWholeWordsAndEachPartCountsOnce) {
    EXPECT_THAT(against("[gpus]\ncount = 4\nmodel = 'h100'\nmemory = '80 GB'\npcie-generation = 5\n"
                        "[cpu]\nmodel = 'Xeon Gold 6430'\n[memory]\nsize = '512 GB'\nspeed = '4800 MT/s'"),
                IsEmpty());
    EXPECT_THAT(against("[gpus]\ncount = 1\nmodel = 'H10'"), ElementsAre("reject not-as-ordered GPU-0"));
    EXPECT_THAT(against("[disks.a]\ncount = 2\n[disks.b]\ncount = 2"), ElementsAre("reject part-missing node"));

    GoodNode node;
    node.put("sys/block/nvme2n1/size", "937703088");
    node.order("[disks.boot]\ncount = 1\nsize = '480 GB'\n[disks.data]\ncount = 2\nsize = '3.84 TB'");
    EXPECT_THAT(findings_in(node.finish().verdict), IsEmpty());
}

TEST(Retest, OnlyASecondMissRejects) {
    const std::vector<double> slow(6, 80.0);
    const std::vector<double> fine(6, 120.0);
    const std::vector<double> noisy{70, 90, 100, 110, 120, 130};
    EXPECT_THAT(after_attempts({fine}), IsEmpty());
    EXPECT_THAT(after_attempts({slow}), ElementsAre("incomplete below-floor node", "again"));
    EXPECT_THAT(after_attempts({slow, slow}), ElementsAre("reject below-floor node"));
    EXPECT_THAT(after_attempts({slow, fine}), Contains("again"));
    EXPECT_THAT(after_attempts({slow, fine, fine}), ElementsAre("warning slow-once node"));
    EXPECT_THAT(after_attempts({slow, fine, slow}), ElementsAre("reject below-floor node"));
    EXPECT_THAT(after_attempts({noisy, fine}), IsEmpty());
    EXPECT_THAT(after_attempts({noisy, noisy, noisy}), ElementsAre("incomplete too-noisy node"));
}

TEST(Order, AMissThatTuningCuresIsAWarning) {
    Report report = healthy_report();
    report.measurements.emplace_back(figure("cpu.flops", "fp64", 2e12)).phase = Phase::tuned;
    report.order = parse_order("[floors]\n'cpu.flops fp64' = '1.5 TFLOP/s'", "order.toml");
    EXPECT_THAT(findings_in(judge(report)), ElementsAre("warning cured-by-tuning node"));
}

TEST(Expectations, GivePercentOfTheHardwareOrSayThatItIsUnknown) {
    GoodNode node;
    node.start().inventory.gpus[3].device_id = "3fff";
    std::map<std::string, double> percents;
    for (const Expectation& e : node.finish().expectations) {
        if (e.source == FindingSource::hardware)
            percents[e.probe + " " + e.metric + " " + e.subject] = e.percent.value_or(-1);
    }
    EXPECT_NEAR(percents.at("cpu.flops fp64 node"), 100 * 2.48e12 / (32 * 2.5e9 * 32), 1e-9);
    EXPECT_NEAR(percents.at("memory.bandwidth triad node"), 100 * 245 / (32 * 4.0), 1e-9);
    EXPECT_NEAR(percents.at("gpu.gemm bf16 GPU-0"), 100 * 660.0 / 794, 1e-9);
    EXPECT_NEAR(percents.at("gpu.transfer to-device GPU-0"), 100 * 52 / 63.015, 0.01);
    EXPECT_NEAR(percents.at("rdma.verbs write-bandwidth mlx5_0:1"), 97, 1e-9);
    EXPECT_EQ(percents.at("gpu.gemm bf16 GPU-3"), -1);
}

TEST(Order, OneWrittenFromAGoodReportAcceptsItAndRejectsASlowerNode) {
    const Report& good = accepted_against_its_order();
    EXPECT_THAT(findings_in(good.verdict), IsEmpty());
    GoodNode slower;
    slower.scale("disk.iops", "randread-4k", "*", 0.85);
    slower.start().order = good.order;
    EXPECT_THAT(findings_in(slower.finish().verdict), Contains("reject below-floor DISK0"));
}

TEST(Order, RemovingAnyOneMeasurementIsNeverAccepted) {
    Report whole = accepted_against_its_order();
    whole.order.reset();
    for (std::size_t i = 0; i < whole.measurements.size(); ++i) {
        Report report = whole;
        const Measurement gone = report.measurements[i];
        report.measurements.erase(report.measurements.begin() + static_cast<std::ptrdiff_t>(i));
        EXPECT_NE(judge(report).result, Result::accept)
            << gone.probe << " " << gone.metric << " " << gone.subject;
    }
}

RC_GTEST_PROP(Order, RemovingOrFailingRequiredMeasurementsIsNeverAccepted, ()) {
    Report report = accepted_against_its_order();
    if (*rc::gen::arbitrary<bool>()) report.order.reset();
    RC_ASSERT(judge(report).result == Result::accept);
    const auto any_below = [](std::size_t count) {
        return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, count));
    };
    for (std::size_t harms = 1 + any_below(3); harms > 0; --harms) {
        const auto m =
            report.measurements.begin() + static_cast<std::ptrdiff_t>(any_below(report.measurements.size()));
        const std::string probe = m->probe;
        switch (any_below(5)) {
            case 0: report.measurements.erase(m); break;
            case 1:
                std::erase_if(report.measurements,
                              [&](const Measurement& other) { return other.probe == probe; });
                break;
            case 2: m->value = m->unit == Unit::ratio ? NAN : 0; break;
            case 3: m->value.reset(); break;
            default:
                m->outcome = static_cast<Outcome>(1 + any_below(names(Outcome{}).size() - 1));
                m->cause = static_cast<Cause>(1 + any_below(names(Cause{}).size() - 1));
                m->value.reset();
        }
    }
    RC_ASSERT(judge(report).result != Result::accept);
}

}  // namespace assay::suite
