#pragma once

#include <functional>

#include "tuning/journal/tuner.h"
#include "tuning/profiles/profile.h"

namespace assay::tuning {

// Named results of the machine in its current state, where higher is better. Empty if it could not be measured.
using Scores = std::map<std::string, double>;

// Whether any of these settings would change something here.
bool would_change(const Root& root, const std::vector<Setting>& settings);

// Where a candidate is tried: on this machine, or on the hosts of a group.
struct TrialBench {
    std::function<bool()> apply;  // Returns whether that changed anything.
    std::function<void()> restore;
    std::function<Scores()> measure;
};

// Measures with and without the candidate, `pairs` times, and leaves it in force only if its gain exceeds the
// noise.
Trial run_trial(const TrialBench& bench, const Candidate& candidate, int pairs);
// The same on this machine. Its changes are added to `changes`.
Trial run_trial(Tuner& tuner, const Candidate& candidate, int pairs, const std::function<Scores()>& measure,
                std::vector<Change>& changes);

}  // namespace assay::tuning
