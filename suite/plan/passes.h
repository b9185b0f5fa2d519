#pragma once

#include "suite/plan/schedule.h"

// The samples that one process takes in a few seconds agree far better than two runs do: they share the same
// memory pages, the same neighbours on the cores and the same moment. So a headline result is measured in
// several passes, spread over the run.
namespace assay::suite {

struct Pass {
    std::size_t step = 0;  // The index of its step.
    Step work;             // The whole probe in less time, or its headline result alone.

    bool is_full() const { return work.jobs.empty() || !work.jobs.front().headline_only; }
};

// Returns the passes in running order. They take the same total time as the steps. Each step has one full pass,
// and the full passes keep the order of the steps.
std::vector<Pass> spread_into_passes(const std::vector<Step>& steps);

}  // namespace assay::suite
