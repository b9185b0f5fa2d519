#pragma once

#include "report/record/machine.h"
#include "report/record/measurement.h"

namespace assay::report {

enum class ChangeOutcome { applied, unchanged, partial, unsupported, denied, failed };
constexpr auto names(ChangeOutcome) {
    return std::array{"applied", "unchanged", "partial", "unsupported", "denied", "failed"};
}

// One knob on one target, such as the governor of CPU 3.
struct Change {
    std::string knob;
    std::string target;
    MaybeText before;
    std::string wanted;
    MaybeText after;
    ChangeOutcome outcome = ChangeOutcome::unsupported;
    MaybeText reason;
    MaybeText trial;     // The trial that made it, under `auto`.
    bool kept = true;    // Whether it was in force in the tuned phase.
    MaybeText restored;  // What was read back after it was undone.
    std::string file;
    ASSAY_FIELDS(knob, target, before, wanted, after, outcome, reason, trial, kept, restored, file)

    bool was_refused() const { return outcome == ChangeOutcome::denied || outcome == ChangeOutcome::failed; }
    bool took_effect() const { return outcome == ChangeOutcome::applied || outcome == ChangeOutcome::partial; }
};

// Whether tuning has kept anything, so that there is a tuned machine to measure.
inline bool any_in_force(const std::vector<Change>& changes) {
    return std::ranges::any_of(changes,
                               [](const Change& change) { return change.kept && change.took_effect(); });
}

struct Trial {
    std::string name;
    std::map<std::string, std::string> settings;
    int pairs = 0;
    std::optional<double> gain;  // The score with the change over the score without it.
    std::optional<Interval> interval;
    bool kept = false;
    std::string reason;
    ASSAY_FIELDS(name, settings, pairs, gain, interval, kept, reason)
};

// Advice on a setting that cannot be changed while the machine runs.
struct Advice {
    std::string where;  // firmware or kernel-parameter
    std::string message;
    std::string remedy;
    ASSAY_FIELDS(where, message, remedy)
};

}  // namespace assay::report
