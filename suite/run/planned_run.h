#pragma once

#include "suite/config/settings.h"
#include "suite/inventory/inventory.h"
#include "suite/plan/schedule.h"
#include "tuning/profiles/profile.h"

namespace assay::suite {

// What a run will do, worked out before it touches anything.
struct PlannedRun {
    Machine machine;
    Resources resources;
    Storage storage;
    Plan plan;
    Profile profile;  // Without the trials that would change nothing here, or that need other hosts.
    std::vector<Candidate> network_trials;
    bool may_change = true;  // Whether the profile could change anything here.
    Selection selection;
    std::vector<Step> steps;  // Of one phase, on the machine as it stands. For a group, all that it does.
    std::vector<std::string> problems;  // Settings that this machine cannot honour.

    double predicted_seconds() const;
};

// Throws InputError.
PlannedRun plan_run(const Settings& settings, const Source& source = {}, Stage stage = Stage::alone);

// Whether this node's burn-in is part of its group's or its fleet's soak.
bool joins_soak(const Settings& settings, const Plan& plan, Stage stage);

// Gives the probes these rails, with the settings for their traffic.
void use_rails(RdmaUse verbs, RdmaUse efa, const Settings& settings, Selection& selection);

// Which Open MPI the run takes, and why. Nothing if it needs none, or if this installation brings none.
MaybeText describe_mpi(const PlannedRun& planned);

// Nothing outside Assay's own image.
std::optional<ImageIdentity> image_identity();

}  // namespace assay::suite
