// Memory bandwidth of the whole node, with each thread using its own NUMA node. Bytes are counted as in STREAM.
// The vector width, the kind of store and the number of threads per core are chosen by short trials.
#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

// A second thread per core helps if the cores cannot saturate the memory bus, and hurts if they can.
Members choose_threads(const Bench& bench, Team& team, StreamLoad& load) {
    const double window = bench.budget(16).window;
    std::map<int, std::size_t> first_of_core;
    for (const std::size_t member : team.everyone()) first_of_core.emplace(team.cpu(member).core, member);
    std::vector<Members> choices{team.everyone()};
    if (first_of_core.size() == team.size()) return choices[0];
    choices.emplace_back();
    for (const auto& [core, member] : first_of_core) choices[1].push_back(member);
    if (bench.job().headline_only) return choices[bench.may_choose("threads", std::ssize(choices[0])) ? 0 : 1];
    load.start(StreamOp::read, choices[1], 0);
    if (load.fits_cache(choices[1])) return choices[0];
    load.start(StreamOp::triad, choices[1], 0);
    return choices[fastest(2, 5, [&](std::size_t i) { return load.rate(choices[i], window); })];
}

}  // namespace

void probe_memory_bandwidth(Bench& bench) {
    Team team(bench.cpus());
    StreamLoad load(bench, team, {team.everyone()});
    const Members members = choose_threads(bench, team, load);

    using enum StreamOp;
    double shares = 8;  // The triad is the headline result, and gets three shares of the time.
    for (const StreamOp op : {write, read, copy, scale, add, triad}) {
        const double share = (op == triad ? 3 : 1) / shares--;
        if (bench.job().headline_only && op != triad) continue;
        // However long the set-up took, a short pass must run long enough to stream more data than the caches
        // hold.
        const double seconds = std::max(bench.seconds_left() * share, bench.job().headline_only ? 0.1 : 0);
        const double end = now() + seconds * 0.95;  // The rest is for the check.
        load.start(op, members, std::max(0.002, seconds / 140));
        const Budget budget = bench.budget_of(end - now());

        Measurement m{
            .metric = std::string(name_of(op)), .unit = Unit::bytes_per_second, .headline = op == triad};
        m.samples = sample(budget, [&] { return load.rate(members, budget.window); });
        load.verify();
        m.details = load.details();
        m.details["threads"] = std::ssize(members);
        if (load.fits_cache(members)) m.mark(Mark::fits_cache);
        bench.emit(m);
    }
}

}  // namespace assay::suite
