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
    EXPECT_DOUBLE_EQ(costs["per-pflop"], 1);
    EXPECT_DOUBLE_EQ(costs["per-tb-moved"], 0.005);
    EXPECT_DOUBLE_EQ(costs["per-million-io"], 0.002);
    EXPECT_DOUBLE_EQ(costs["run"], 0.06);
}

TEST(UnitCost, UsesTheTunedPhaseAndTheWholeNode) {
    Report report = healthy_report();
    report.measurements.emplace_back(figure("cpu.flops", "fp64", 1e9, "core:0")).phase = Phase::tuned;
    report.measurements.emplace_back(figure("cpu.flops", "fp64", 2e12)).phase = Phase::tuned;
    EXPECT_DOUBLE_EQ(costs_of(report)["per-pflop"], 0.5);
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
