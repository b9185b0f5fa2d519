#include "suite/harness/bench.h"
#include "suite/probes/disk/fio_output.h"
#include "tests/support.h"

namespace assay {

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

}  // namespace assay
