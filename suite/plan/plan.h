#pragma once

#include <memory>

#include "report/catalog/probes.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

inline constexpr const char* burn_in_plan = "burn-in";

struct JobRecipe;

// Which probes to run and for how long. A plan does not depend on the machine.
struct Plan {
    std::string name;
    std::map<std::string, double> seconds;  // For each probe, in a run without tuning.
    std::optional<double> total;            // Probes shrink to fit this, where there is one.
    double precision = 0.02;                // The target for a median's 95% interval.
    double grace = 30;                      // A job's deadline is twice its budget, plus this.
    int trial_pairs = 3;
    double trial_seconds = 0.5;
    std::vector<std::shared_ptr<const JobRecipe>> jobs;
    bool full_sweeps = false;
    bool steady_state = false;
    std::int64_t lu_order = 0;  // If 0, `lu_memory` sets the size; if both are 0, the time budget does.
    double lu_memory = 0;
    bool essentials_when_tuning = false;
    bool asks_for_xla = false;      // Its file names XLA probes.
    bool names_its_probes = false;  // Then each is required, as with --only.
    double burn_seconds = 0;        // Under all loads at once, after the probes.
    ProbeOptions options;

    double burn_round_seconds() const { return std::clamp(burn_seconds / 10, 2.0, 120.0); }
};

// Whether a burn-in adds that probe to those that run by default. The kernel's loopback is the network load
// of a machine without a fabric.
bool is_added_by_burn_in(const std::string& probe, const Plan& plan, bool has_fabric);
// Gives the memory test's job the time that its first passes need.
void fit_to_burn_in(Job& job);

// "quick", "standard", "burn-in", "steady-state", a ready plan or a file. Throws InputError.
Plan load_plan(const std::string& name);
Plan parse_plan(const std::string& text, const std::string& source);

bool is_built_in_plan(const std::string& name);

}  // namespace assay::suite
