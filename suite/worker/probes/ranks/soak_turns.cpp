#include "suite/worker/probes/ranks/soak_turns.h"

#include <unistd.h>

#include <cmath>
#include <csignal>

#include "report/base/json.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/protocol/soak_trace.h"

namespace assay::suite {
namespace {

// A slow spell of a minute then meets enough partners to show which end is at fault.
constexpr double longest_turn = 10;
constexpr double shortest_turn = 4;
// A longer pause between two steps means that this process, or its whole machine, stood still.
constexpr double longest_pause_on_time = 0.4;

// Both ends start together, and end window n after n seconds, so that their windows can be laid side by side.
void trace_flow(SoakFlow& flow, int seconds, SoakTrace& trace) {
    SoakFlow::Totals before = flow.totals();
    double last_step = trace.start, opened = trace.start;
    for (int second = 1; second <= seconds; ++second) {
        bool late = now() >= trace.start + second - 0.5;
        while (now() < trace.start + second) {
            flow.step();
            late = now() - std::exchange(last_step, now()) > longest_pause_on_time || late;
        }
        const SoakFlow::Totals after = flow.totals();
        const double length = std::max(now() - std::exchange(opened, now()), 1e-3);
        const double waiting = std::min(1.0, (after.waiting_seconds - before.waiting_seconds) / length);
        trace.windows.push_back(
            {std::round((after.bytes - before.bytes) / length), std::round(100 * waiting) / 100, late});
        trace.bytes = after.bytes;
        trace.checked_bytes = after.checked_bytes;
        before = after;
    }
}

void take_turn(const Ranks& pair, const ConnectFlow& connect, int turn, int seconds) {
    SoakTrace trace{.host = pair.host(pair.rank()),
                    .partner = pair.host(1 - pair.rank()),
                    .rail = pair.rail_index(),
                    .turn = turn,
                    .start = now()};
    std::unique_ptr<SoakFlow> flow;
    try {
        flow = connect(pair);
        pair.rest();
        trace.start = now();
        trace_flow(*flow, seconds, trace);
    } catch (const ProbeFailure& failure) {
        trace.failure = failure.what();
        trace.corrupt = failure.cause == Cause::wrong_result;
    } catch (const std::runtime_error& error) {
        trace.failure = error.what();
    }
    sleep_seconds(trace.start + seconds - now());
    trace.end = now();
    pair.rest();  // Closing earlier would look like a lost connection to the other end.
    pair.emit_own({.metric = "turn",
                   .better = Better::lower,
                   .details = {{trace_detail, to_json(trace)}},
                   .samples = {trace.end - trace.start}});
}

void give_up_waiting(int /*signal*/) {
    constexpr std::string_view why = "the ranks stopped making progress\n";
    std::ignore = write(STDERR_FILENO, why.data(), why.size());
    _exit(1);
}

}  // namespace

void expect_progress_in(const Job& job, int seconds) {
    const auto margin = static_cast<unsigned>(30 + job.group.hosts.size() / 10);
    std::signal(SIGALRM, give_up_waiting);
    alarm(static_cast<unsigned>(seconds) + margin * (job.resources.emulated ? 8 : 1));
}

void launch_beside_loads(Bench& bench, const std::function<void(const Ranks&)>& body) {
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
    launch(bench, {}, [&](const Ranks& ranks) {
        pin_to(bench.cpus());  // No core is free, so let the scheduler find the least busy one.
        body(ranks);
    });
}

void soak_in_turns(Bench& bench, const ConnectFlow& connect) {
    launch_beside_loads(bench, [&](const Ranks& ranks) {
        const Job& job = bench.job();
        const int hosts = static_cast<int>(job.group.hosts.size());
        for (int turn = 0;; ++turn) {
            const double left = ranks.agree(bench.seconds_left());
            if (turn > 0 && left < shortest_turn / 2) break;
            const int seconds = static_cast<int>(std::clamp(left, shortest_turn, longest_turn));
            expect_progress_in(job, seconds);
            ranks.with_partner(partner_in_turn(job.host_place, turn, hosts),
                               [&](const Ranks& pair) { take_turn(pair, connect, turn, seconds); });
        }
    });
}

}  // namespace assay::suite
