#pragma once

#include "report/record/machine.h"
#include "report/record/measurement.h"

namespace assay::report {

// One metric or sensor over the course of a burn-in. The four lists have one item for each point.
struct TimeSeries {
    std::string probe;  // "sensor" for a temperature or a power.
    std::string metric;
    std::string subject;
    Scalars params;
    std::string unit;             // A measurement's unit, or C or W.
    std::vector<double> seconds;  // From the start of the load to the start of the point.
    std::vector<double> low, mean, high;
    std::int64_t windows = 0;  // The number of samples that the points summarize.
    std::int64_t stalls = 0;   // Samples that were far slower than the others in their round.
    ASSAY_FIELDS(probe, metric, subject, params, unit, seconds, low, mean, high, windows, stalls)
};

struct BurnLoad {
    std::string probe;
    std::string subject;
    int rounds = 0;      // Rounds that it finished with every result checked.
    int rounds_off = 0;  // Rounds in which another load used its GPUs.
    ASSAY_FIELDS(probe, subject, rounds, rounds_off)
};

struct Overheat {
    std::string subject;
    double celsius = 0;
    double limit = 0;
    bool is_critical = false;  // It reached the limit that the part itself states.
    ASSAY_FIELDS(subject, celsius, limit, is_critical)
};

// `running` marks an interim report. The last two are found at the next boot of the image.
enum class BurnState { running, finished, stopped, restarted, watchdog };
constexpr auto names(BurnState) {
    return std::array{"running", "finished", "stopped", "restarted", "watchdog"};
}

struct BurnIn {
    BurnState state = BurnState::running;
    double planned_seconds = 0;
    double seconds = 0;
    int rounds = 0;
    std::vector<BurnLoad> loads;
    std::optional<Overheat> overheat;
    int disturbed_rounds = 0;
    std::optional<std::string> disturbed_by;  // What disturbed the last of those rounds.
    ASSAY_FIELDS(state, planned_seconds, seconds, rounds, loads, overheat, disturbed_rounds, disturbed_by)
};

}  // namespace assay::report
