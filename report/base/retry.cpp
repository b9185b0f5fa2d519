#include "report/base/retry.h"

#include <algorithm>
#include <random>
#include <utility>

#include "report/base/clock.h"

namespace assay::report {

bool retry(const Pauses& pauses, const std::function<bool()>& attempt) {
    while (!attempt()) {
        const std::optional<double> pause = pauses();
        if (!pause) return false;
        sleep_seconds(*pause);
    }
    return true;
}

Pauses listed_pauses(std::vector<double> seconds) {
    return [seconds = std::move(seconds), next = std::size_t{0}]() mutable {
        return next < seconds.size() ? std::optional(seconds[next++]) : std::nullopt;
    };
}

Pauses every(double interval, double timeout) {
    return backoff({.first = interval, .longest = interval, .timeout = timeout});
}

Pauses backoff(const Backoff& limits) {
    return [limits, end = now() + limits.timeout, next = limits.first]() mutable -> std::optional<double> {
        if (now() >= end) return std::nullopt;
        const double pause = std::exchange(next, std::min(2 * next, limits.longest));
        if (!limits.jitter) return pause;
        std::random_device random;
        return std::uniform_real_distribution(pause / 2, pause)(random);
    };
}

}  // namespace assay::report
