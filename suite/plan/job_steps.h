#pragma once

#include "suite/plan/job_recipe.h"
#include "suite/plan/schedule.h"

namespace assay::suite {

// A step for each of the plan's jobs, and each number of hosts that it runs on. `blank` is the probe's job on
// all the hosts. A named job's step has its recipe, in which only {{folder}} is still to be filled in.
std::vector<Step> job_steps(const Plan& plan, const Job& blank, const Selection& selection);

// Three factors of `count` that are as close to each other as they can be, the largest first.
std::array<int, 3> nearest_cube(int count);

inline int host_count_of(const Job& job) { return std::max(static_cast<int>(job.group.hosts.size()), 1); }

}  // namespace assay::suite
