#include "report/cost/unit_cost.h"
#include "tests/support.h"

namespace assay::report {
namespace {

std::map<std::string, double> costs_of(const Report& report) {
    std::map<std::string, double> costs;
    for (const Cost& cost : unit_costs(report, {3.6, "USD"})) costs[cost.metric] = cost.value;
    return costs;
}

}  // namespace

// 3.60 an hour is a thousandth a second.
TEST(UnitCost, DividesThePriceByEachRate) {
    Report report = healthy_report();
    report.measurements.push_back(figure("memory.bandwidth", "triad", 200e9));
    report.measurements.push_back(figure("disk.iops", "randread-4k", 500e3, "SERIAL"));
    auto costs = costs_of(report);
    EXPECT_DOUBLE_EQ(costs["per-pflop-peak"], 1);
    EXPECT_DOUBLE_EQ(costs["per-tb-moved"], 0.005);
    EXPECT_DOUBLE_EQ(costs["per-million-io"], 0.002);
    EXPECT_DOUBLE_EQ(costs["run"], 0.06);
}

TEST(UnitCost, UsesTheTunedPhaseAndTheWholeNode) {
    Report report = healthy_report();
    report.measurements.emplace_back(figure("cpu.flops", "fp64", 1e9, "core:0")).phase = Phase::tuned;
    report.measurements.emplace_back(figure("cpu.flops", "fp64", 2e12)).phase = Phase::tuned;
    EXPECT_DOUBLE_EQ(costs_of(report)["per-pflop-peak"], 0.5);
}

TEST(UnitCost, TheHeadlineCostOfArithmeticIsASustainedOne) {
    Report report = healthy_report();
    EXPECT_FALSE(costs_of(report).contains("per-pflop"));
    report.measurements.push_back(figure("cpu.gemm", "fp64", 5e11));
    EXPECT_EQ(unit_costs(report, {3.6}).front().metric, "per-pflop");
    EXPECT_DOUBLE_EQ(costs_of(report)["per-pflop"], 2);
    report.measurements.push_back(figure("job.lu", "fp64", 25e10));
    EXPECT_DOUBLE_EQ(costs_of(report)["per-pflop"], 4);
    EXPECT_DOUBLE_EQ(costs_of(report)["per-pflop-gemm"], 2);
}

TEST(UnitCost, GpusArePricedOnTheSumOfTheirSustainedRates) {
    Report report = healthy_report();
    for (const char* gpu : {"GPU-a", "GPU-b"}) {
        for (const auto& [format, flops] : {std::pair{"fp8", 1e15}, {"fp64", 5e13}}) {
            report.measurements.emplace_back(figure("gpu.gemm", format, flops, gpu)).params["mode"] =
                "sustained";
            report.measurements.emplace_back(figure("gpu.gemm", format, 2 * flops, gpu)).params["mode"] =
                "burst";
        }
        report.measurements.push_back(figure("gpu.memory-bandwidth", "copy", 2.5e12, gpu));
    }
    auto costs = costs_of(report);
    EXPECT_DOUBLE_EQ(costs["per-pflop-fp8"], 0.0005);
    EXPECT_DOUBLE_EQ(costs["per-pflop-fp64"], 0.01);
    EXPECT_DOUBLE_EQ(costs["per-tb-moved-gpu"], 0.0002);
    report.measurements.back().mark(Mark::disturbed);
    EXPECT_FALSE(costs_of(report).contains("per-tb-moved-gpu"));
}

TEST(UnitCost, AJobPaysForItsOwnHostsAndKeepsItsLatency) {
    Report report;
    report.members.resize(4);
    const Scalars work{{"job", "chat"}, {"unit", "tokens"}, {"hosts", 2}};
    report.measurements.emplace_back(figure("job.command", "rate", 500)).params = work;
    report.measurements.emplace_back(figure("job.command", "ttft-p99", 0.4)).params = work;
    const Cost cost = unit_costs(report, {3.6, "USD"}).front();
    EXPECT_EQ(cost.unit, "USD/million tokens");
    EXPECT_DOUBLE_EQ(cost.value, 1);
    EXPECT_EQ(cost.params, work);
    EXPECT_EQ(cost.latency, (Scalars{{"ttft-p99", 0.4}}));
}

TEST(UnitCost, NeverPricesReadsOfUnwrittenBlocks) {
    Report report = healthy_report();
    report.measurements.emplace_back(figure("disk.iops", "randread-4k", 9e6)).mark(Mark::unwritten_blocks);
    EXPECT_FALSE(costs_of(report).contains("per-million-io"));
    report.measurements.push_back(figure("disk.iops", "randread-4k", 1e3, "FILLED"));
    EXPECT_DOUBLE_EQ(costs_of(report)["per-million-io"], 1);
}

TEST(UnitCost, OfRunsAtSeveralDepthsTheBestIsPriced) {
    Report report = healthy_report();
    for (const double rate : {10.0, 1e3, 100.0})
        report.measurements.push_back(figure("disk.iops", "randread-4k", rate));
    EXPECT_DOUBLE_EQ(costs_of(report)["per-million-io"], 1);
}

TEST(Price, ReadsAsPeopleTypeIt) {
    for (const char* text : {"1.50", " $1.5 ", "1,50", "1.50/h", "$1.50/Hour"})
        EXPECT_EQ(parse_price(text), 1.5) << text;
    EXPECT_EQ(parse_price("0,125"), 0.125);
    EXPECT_THAT(input_error_of([] { parse_price("1,500"); }), HasSubstr("is ambiguous"));
    for (const char* text : {"", "0", "-1", "nan", "inf", "1.5x", "1.234,5"})
        EXPECT_THROW(parse_price(text), InputError) << text;
}

}  // namespace assay::report
