#pragma once

#include "report/record/report.h"
#include "suite/plan/schedule.h"
#include "suite/run/progress.h"
#include "suite/run/supervisor/supervisor.h"
#include "tuning/profiles/trial.h"

namespace assay::suite {

using RunStep = std::function<std::vector<Measurement>(const Step&)>;

// Works through a plan's steps and puts the results into a report. A node and a group differ only in how they
// run one step.
struct MeasureLoop {
    Report& report;
    Supervisor& supervisor;
    Progress& progress;
    double precision = 0;
    bool has_two_phases = false;
    RunStep run_step;
    RunStep run_full_pass;  // In place of `run_step` for a probe's full pass. May be empty.
    std::function<void(const Report&)> advanced;  // Called after each full pass. May be empty.

    void measure(const std::vector<Step>& steps, Phase phase) const;
    // Repeats the steps of each probe whose results are slow, or too noisy to judge.
    void retest(const std::vector<Step>& steps) const;
};

// A tuning trial's score. There is none if a result failed, and the failure then goes into the report: a wrong
// result counts in any stage of the run.
Scores scores_of(const std::vector<Measurement>& results, Report& report);

}  // namespace assay::suite
