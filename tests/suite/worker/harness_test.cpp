#include <random>

#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/saturation.h"
#include "suite/worker/probes/disk/fio_output.h"
#include "tests/support.h"

namespace assay::suite {

TEST(Sampler, TakesSixSamplesEvenWithNoTime) {
    double next = 0;
    EXPECT_THAT(sample({}, [&] { return ++next; }), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Sampler, AFailureEndsTheSeriesAndNotTheNextOne) {
    EXPECT_THROW(sample({}, []() -> double { throw ProbeFailure(Cause::wrong_result, "wrong"); }),
                 ProbeFailure);
    EXPECT_EQ(sample({}, [] { return 7.0; }).at(0), 7);
}

TEST(Sampler, TheFastestCandidateWinsDespiteOneStall) {
    bool stalled = false;
    EXPECT_EQ(fastest(12, 6,
                      [&](std::size_t i) {
                          return i == 5 && std::exchange(stalled, true) ? 150.0 : i == 5 ? 1.0 : 100.0;
                      }),
              5);
}

namespace {

// Each unit of load adds 10, until the part is full at `knee` units.
double rate_with_knee(std::size_t count, std::size_t knee) {
    return 10.0 * static_cast<double>(std::min(count, knee));
}

}  // namespace

TEST(Saturation, StopsTwoDoublingsPastThePlateau) {
    std::vector<std::size_t> tried;
    const Saturation found = saturate({1, 128, 100}, [&](std::size_t count) {
        tried.push_back(count);
        return rate_with_knee(count, 4);
    });
    EXPECT_EQ(found.count, 4);
    EXPECT_FALSE(found.still_rising);
    EXPECT_EQ(std::ranges::max(tried), 16);
    EXPECT_LT(tried.size(), 20);
}

TEST(Saturation, SaysWhenTheRateWasStillRisingAtTheLastCount) {
    const Saturation rising =
        saturate({1, 48, 12}, [](std::size_t count) { return rate_with_knee(count, 100); });
    EXPECT_EQ(rising.count, 48);
    EXPECT_TRUE(rising.still_rising);
    EXPECT_FALSE(
        saturate({1, 48, 12}, [](std::size_t count) { return rate_with_knee(count, 33); }).still_rising);
}

TEST(Saturation, ReturnsThePeakOfARateThatFallsAgain) {
    const std::map<std::size_t, double> rates{{1, 50}, {2, 100}, {4, 90}, {8, 60}, {16, 40}};
    EXPECT_EQ(saturate({1, 16, 8}, [&](std::size_t count) { return rates.at(count); }).count, 2);
}

TEST(Saturation, NoTwoStallsEndItEarly) {
    for (int first = 0; first < 12; ++first) {
        for (int second = first; second < 12; ++second) {
            int trial = -1;
            const auto rate = [&](std::size_t count) {
                ++trial;
                return trial == first || trial == second ? 0 : rate_with_knee(count, 32);
            };
            EXPECT_GE(saturate({1, 64, 16}, rate).count, 32) << first << " " << second;
        }
    }
}

TEST(Saturation, FillsThePartThroughNoiseOfAFifth) {
    std::mt19937 random(1);
    std::uniform_real_distribution noise(0.8, 1.2);
    for (int run = 0; run < 1000; ++run) {
        const auto rate = [&](std::size_t count) { return rate_with_knee(count, 32) * noise(random); };
        ASSERT_GE(saturate({8, 128, 5}, rate).count, 32);
    }
}

TEST(Saturation, ReachesTheLastCountWithinAnyNumberOfTrials) {
    for (std::size_t trials = 0; trials < 10; ++trials) {
        std::size_t calls = 0;
        const auto rate = [&](std::size_t count) {
            ++calls;
            return rate_with_knee(count, 1000);
        };
        EXPECT_EQ(saturate({1, 128, trials}, rate).count, 128);
        EXPECT_LE(calls, trials);
    }
}

TEST(Saturation, APartThatMovesNothingStillGetsACount) {
    const Saturation found = saturate({1, 2, 8}, [](std::size_t /*count*/) { return 0.0; });
    EXPECT_EQ(found.count, 1);
    EXPECT_FALSE(found.still_rising);
}

TEST(FioOutput, ALateLineHoldsForItsWholeGap) {
    const std::string log =
        "1000, 100, 0, 0, 0\n1000, 40, 1, 0, 0\n3000, 1, 0, 0, 0\n3500, 100, 0, 0, 0\n4000, 200, 0, 0, 0\n";
    EXPECT_THAT(rates_in({log}, {4, 1, 0.5}, 292), ElementsAre(140, 1, 1, 150));
}

TEST(FioOutput, ABurstAfterAStallDoesNotFillTheStall) {
    const std::string log = "250, 4000, 0, 0, 0\n2250, 4000, 0, 0, 0\n";
    EXPECT_THAT(rates_in({log}, {4, 1, 0.25}, 2000), ElementsAre(1000, 0, 1000, 0));
    EXPECT_THAT(rates_in({log, log}, {4, 1, 0.25}, 1000), ElementsAre(500, 0, 500, 0));
}

TEST(FioOutput, TheMedianOfABurstyDiskIsNeitherItsBurstsNorItsPauses) {
    EXPECT_THAT(without_stalls({1000, 0, 1000, 0}), ElementsAre(500, 500));
    EXPECT_THAT(without_stalls({90, 90, 2, 2, 90, 90, 2, 90}), ElementsAre(46, 68));
    EXPECT_THAT(without_stalls({2, 2, 2, 90}), ElementsAre(2, 46));
    EXPECT_THAT(without_stalls({90, 100, 60, 100}), ElementsAre(90, 100, 60, 100));
}

TEST(FioOutput, ReadsPastNotesAndRepeatedKeys) {
    const std::string side =
        R"({"io_bytes": 8192, "total_ios": 2, "iops": 1000.0, "lat_ns": {"mean": 2e6, "max": 9e6,
            "bins": {"2000000": 99, "9000000": 1}}})";
    const std::string job =
        R"({"jobname": "1", "error": 0, "error": 0, "read": )" + side + ", \"write\": " + side + "}";
    const FioResult result =
        parse_fio_json("note: a { note }\n{\n\"fio version\": \"v\", \"jobs\": [" + job + "]}", 2)
            .value_or(FioSummary{})
            .result;
    EXPECT_THAT(result.bytes_by_area, ElementsAre(0, 16384));
    EXPECT_EQ(number_in(result.details, "depth_achieved"), 4);
    EXPECT_NEAR(result.latency.p50, 2e-3, 2e-5);
    EXPECT_FALSE(parse_fio_json("fio: engine not loadable", 1));
}

}  // namespace assay::suite
