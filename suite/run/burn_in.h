#pragma once

#include "suite/health/health_watch.h"
#include "suite/health/xid_watch.h"
#include "suite/run/burn_in_log.h"
#include "suite/run/planned_run.h"
#include "suite/run/progress.h"
#include "suite/run/supervisor/interrupts.h"

namespace assay::suite {

// Callbacks that follow a run's progress. Any may be empty.
struct RunListener {
    std::function<void(const Report&)> interim;   // A complete, judged report of a burn-in so far.
    std::function<void(const Report&)> advanced;  // The report as it stands, after each step or round.
    ProgressSink progress;
};

double seconds_between_interims(const Plan& plan);

// The image records this among the settings that were not applied. The burn-in is still worth repeating,
// because it may find the part that ended the first.
inline constexpr const char* earlier_burn_in_never_ended =
    "An earlier burn-in of this node never ended, and left no report with a valid signature.";
// The first setting that a run could not apply. Such a run cannot be accepted, so a burn-in stops at once.
MaybeText unapplied_setting(const Run& run);

// The burn-in: every load at once, in rounds, after the plan's other probes. It does nothing in a plan that has
// none.
class BurnInRunner {
public:
    // Publishes the first interim report, so that even a node that dies at once leaves one.
    BurnInRunner(const Settings& settings, const PlannedRun& planned, Report& report, HealthWatch& health,
                 XidWatch& xids, const RunListener& listener);

    // Returns the seconds during which workers ran.
    double run(Interrupts& interrupts);

private:
    void publish_interim() const;

    const Settings& settings_;
    const PlannedRun& planned_;
    Report& report_;
    HealthWatch& health_;
    XidWatch& xids_;
    const RunListener& listener_;
    double run_started_;
    std::optional<BurnInLog> log_;
};

// The jobs of one round, from among those that the plan would run one by one.
std::vector<Job> burn_jobs(const std::vector<Step>& steps, const Plan& plan);

}  // namespace assay::suite
