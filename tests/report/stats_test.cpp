#include <rapidcheck/gtest.h>

#include <numeric>
#include <random>

#include "report/stats/fall.h"
#include "report/stats/histogram.h"
#include "tests/support.h"

namespace assay::report {

TEST(Fall, IsWhereTheRateDropsAndStaysDown) {
    EXPECT_EQ(find_fall(std::vector<double>{9, 10, 11, 10, 3, 3, 2, 3, 3, 3}, 0.6), 4);
    EXPECT_FALSE(find_fall(std::vector<double>{9, 10, 11, 10, 8, 8, 7, 8, 8, 8}, 0.6));
    EXPECT_FALSE(find_fall(std::vector<double>{10, 10, 1, 1, 1, 10, 10, 10, 10, 10}, 0.6));
    EXPECT_FALSE(find_fall(std::vector<double>{10, 10, 0, 10, 0, 10, 0, 10, 0, 0}, 0.6));
    EXPECT_FALSE(find_fall(std::vector<double>{3, 3, 3, 3, 10, 10, 10, 10, 10, 10}, 0.6));
}

TEST(SteadyState, AllowsNoiseButNoTrend) {
    EXPECT_TRUE(is_steady(std::vector<double>{100, 92, 108, 95, 101}));
    EXPECT_FALSE(is_steady(std::vector<double>{108, 104, 100, 96, 92}));
    EXPECT_FALSE(is_steady(std::vector<double>{100, 100, 70, 100, 100}));
}

TEST(MedianInterval, UsesTheRanksOfTheBinomialTables) {
    for (const auto& [count, low, high] :
         {std::tuple{6, 1, 6}, {10, 2, 9}, {20, 6, 15}, {100, 40, 61}, {2000, 956, 1045}}) {
        std::vector<double> samples(count);
        std::iota(samples.rbegin(), samples.rend(), 1);
        const Interval interval = median_interval(samples).value_or(Interval{});
        EXPECT_EQ(interval.low, low) << count;
        EXPECT_EQ(interval.high, high) << count;
    }
    EXPECT_FALSE(median_interval(std::vector<double>(5, 1)));
}

TEST(MedianInterval, CoversTheMedianOfASkewedDistribution) {
    std::mt19937 random(1);
    std::lognormal_distribution<double> timing(0, 1);
    int covered = 0;
    for (int trial = 0; trial < 2000; ++trial) {
        std::vector<double> samples(17);
        for (double& sample : samples) sample = timing(random);
        const Interval interval = median_interval(samples).value_or(Interval{});
        covered += interval.low <= 1 && 1 <= interval.high ? 1 : 0;
    }
    EXPECT_NEAR(covered, 1902, 30);  // The exact coverage for 17 samples is 95.1%.
}

TEST(Summary, FlagsAWideIntervalAsNoisy) {
    Measurement m{.samples = {100, 101, 99, 100, 102, 90}};
    summarize(m, 0.05);
    EXPECT_EQ(m.value, 100);
    EXPECT_TRUE(m.noisy);
    summarize(m, 0.11);
    EXPECT_FALSE(m.noisy);
}

TEST(PairedRatio, MatchesAHandCalculation) {
    // The logarithms are 0.1, 0.2 and 0.3: mean 0.2, standard error 0.0577, t 4.303.
    const Ratio ratio = paired_ratio(std::vector{std::exp(0.1), std::exp(0.2), std::exp(0.3)});
    EXPECT_NEAR(std::log(ratio.value), 0.2, 1e-9);
    EXPECT_NEAR(std::log(ratio.interval.low), -0.0484, 1e-4);
    EXPECT_NEAR(std::log(ratio.interval.high), 0.4484, 1e-4);
}

RC_GTEST_PROP(Histogram, PercentilesAreWithinTheStatedError, ()) {
    auto nanoseconds =
        *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 2000000000)));
    Histogram histogram;
    for (const int value : nanoseconds) histogram.add(value * 1e-9);
    std::ranges::sort(nanoseconds);
    for (const double fraction : {0.5, 0.99}) {
        const double exact =
            1e-9 *
            nanoseconds.at(
                static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(nanoseconds.size()))) - 1);
        RC_ASSERT(std::abs(histogram.percentile(fraction) / exact - 1) <= 0.008);
    }
    RC_ASSERT(histogram.percentiles().max == nanoseconds.back() * 1e-9);
}

}  // namespace assay::report
