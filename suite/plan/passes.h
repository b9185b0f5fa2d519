#pragma once

#include "suite/plan/schedule.h"

// The samples that one process takes in a few seconds agree far better than two runs do: they share its memory,
// its cores' neighbours and the minute. So a headline result is measured in several passes, spread over the
// run.
namespace assay::suite {

struct Pass {
    std::size_t step = 0;  // Its place among the steps.
    Step work;             // The whole probe in less time, or its headline result alone.

    bool is_full() const { return work.jobs.empty() || !work.jobs.front().headline_only; }
};

// In the order in which they run, and in the same time as the steps. Each step has one full pass, and those
// keep their order.
std::vector<Pass> spread_into_passes(const std::vector<Step>& steps);

}  // namespace assay::suite
