// The benchmarks that score a tuning trial: arithmetic, streaming and random access, on every thread. Together
// they are sensitive to the clock frequency, SMT and the page size.
#include "suite/worker/probes/loads/arithmetic.h"
#include "suite/worker/probes/loads/chain.h"
#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

void score(Bench& bench, const char* metric, Unit unit, double series_left,
           const std::function<double(double)>& rate) {
    const Budget budget = bench.budget(series_left);
    bench.emit(
        {.metric = metric, .unit = unit, .samples = sample(budget, [&] { return rate(budget.window); })});
}

void score_bandwidth(Bench& bench, Team& team) {
    const Members all = team.everyone();
    StreamLoad load(bench, team, {.members = all, .caches = 2});
    load.start(StreamOp::triad, all, 0);
    score(bench, "bandwidth", Unit::bytes_per_second, 4,
          [&](double seconds) { return load.rate(all, seconds); });
    load.verify();
}

// The total size does not depend on the count of threads, so that SMT on and off do the same work.
void score_random_access(Bench& bench, Team& team) {
    const std::int64_t wanted =
        bench.resources().emulated ? 16 * mib : std::max(4 * bench.resources().total_cache_bytes, 64 * mib);
    const std::int64_t each =
        std::min(wanted, bench.memory_budget() / 2) / static_cast<std::int64_t>(team.size());
    std::vector<std::unique_ptr<Buffer>> buffers(team.size());
    std::vector<std::unique_ptr<Chain>> chains(team.size());
    team.run(team.everyone(), [&](std::size_t member) {
        buffers[member] = std::make_unique<Buffer>(each, Pages::huge, team.cpu(member).numa);
        chains[member] = std::make_unique<Chain>(*buffers[member], each, Chain::Order::scattered);
    });
    score(bench, "random-access", Unit::ops_per_second, 2, [&](double seconds) {
        return total(team.rates(team.everyone(), seconds,
                                [&](std::size_t member) { return chains[member]->advance(team.cpu(member)); }));
    });
}

}  // namespace

void probe_tuning_trial(Bench& bench) {
    Team team(bench.cpus());
    score_bandwidth(bench, team);
    score_random_access(bench, team);
    const ArithmeticLoad load = ArithmeticLoad::widest(bench, team);
    score(bench, "arithmetic", Unit::flops, 1,
          [&](double seconds) { return total(load.rates(team.everyone(), seconds)); });
}

}  // namespace assay::suite
