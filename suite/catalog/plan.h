#pragma once

#include "report/record/job.h"

namespace assay {

// How long to measure what, on any machine.
struct Plan {
    std::string name;
    std::map<std::string, double> seconds;  // For each probe, in a run without tuning.
    std::optional<double> total;            // Probes shrink to fit this, where there is one.
    double precision = 0.02;                // The target for a median's 95% interval.
    double grace = 30;                      // A job's deadline is twice its budget, plus this.
    int trial_pairs = 3;
    double trial_seconds = 0.5;
    OwnJob own_job;
    bool essentials_when_tuning = false;
    bool names_its_probes = false;  // Then each is required, as with --only.
};

// "quick", "standard" or a file. Throws InputError.
Plan load_plan(const std::string& name);
Plan parse_plan(const std::string& text, const std::string& source);

}  // namespace assay
