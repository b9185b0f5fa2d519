#include "suite/plan/job_steps.h"

#include <gtest/gtest.h>

namespace assay::suite {

TEST(JobSteps, AnInputGrowsByExactlyItsRanksAndAsEvenlyAsItCan) {
    for (int ranks = 1; ranks <= 2000; ++ranks) {
        const std::array<int, 3> grid = nearest_cube(ranks);
        ASSERT_EQ(grid[0] * grid[1] * grid[2], ranks);
        ASSERT_TRUE(std::ranges::is_sorted(grid, std::greater()));
    }
    EXPECT_EQ(nearest_cube(96), (std::array{6, 4, 4}));
    EXPECT_EQ(nearest_cube(97), (std::array{97, 1, 1}));
    EXPECT_EQ(nearest_cube(32768), (std::array{32, 32, 32}));
}

}  // namespace assay::suite
