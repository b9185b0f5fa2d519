// One thread on each core sleeps for a millisecond, long enough for deep idle states, and notes how late it
// wakes. A sample is the median over all cores in one window.
#include <sched.h>
#include <sys/prctl.h>

#include "report/stats/estimate.h"
#include "report/stats/histogram.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {
namespace {

double lateness_of_one_sleep() {
    const auto due = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    const auto nanoseconds = std::chrono::nanoseconds(due.time_since_epoch()).count();
    const timespec until{nanoseconds / 1000000000, nanoseconds % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr) == EINTR) continue;
    const double late = std::chrono::duration<double>(std::chrono::steady_clock::now() - due).count();
    if (late < 0) throw ProbeFailure(Cause::wrong_result, "a timer fired early");
    return late;
}

}  // namespace

void probe_system_wakeup(Bench& bench) {
    Team team(one_per_core(bench.cpus()));
    team.run(team.everyone(), [](std::size_t /*member*/) {
        const sched_param ordinary{};
        sched_setscheduler(0, SCHED_OTHER, &ordinary);
        prctl(PR_SET_TIMERSLACK, 1);  // By default the kernel may add 50 us on purpose.
    });

    Histogram histogram;
    const Budget budget = bench.budget();
    const auto samples = sample(budget, [&] {
        std::vector<std::vector<double>> by_member(team.size());
        team.run(team.everyone(), [&](std::size_t member) {
            for (const double end = now() + budget.window; by_member[member].empty() || now() < end;) {
                by_member[member].push_back(lateness_of_one_sleep());
            }
        });
        std::vector<double> all;
        for (const auto& delays : by_member) all.insert(all.end(), delays.begin(), delays.end());
        for (const double delay : all) histogram.add(delay);
        return median(all);
    });
    bench.emit(
        {.metric = "timer", .unit = Unit::seconds, .histogram = histogram.percentiles(), .samples = samples});
}

}  // namespace assay::suite
