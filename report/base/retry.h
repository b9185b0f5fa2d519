#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace assay::report {

// Each call gives the seconds to sleep before the next attempt, or nothing when it is time to give up.
using Pauses = std::function<std::optional<double>()>;

// Calls `attempt` until it returns true or the pauses run out. Returns the last attempt's result.
bool retry(const Pauses& pauses, const std::function<bool()>& attempt);

Pauses listed_pauses(std::vector<double> seconds);
// For polling. The timeout starts now.
Pauses every(double interval, double timeout);

// Pauses that double. All times are in seconds, and the timeout starts now.
struct Backoff {
    double first = 1;
    double longest = 60;
    double timeout = 0;
    bool jitter =
        false;  // Shortens each pause by up to half at random, so that many clients do not retry in step.
};
Pauses backoff(const Backoff& limits);

}  // namespace assay::report
