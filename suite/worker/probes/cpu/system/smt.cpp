// Two threads of one core share its multipliers, so each keeps about half of its rate when both run. For a few
// of the advertised cores, this probe finds the other core that slows it most, and measures the fraction of the
// rate that remains. Work is counted per cycle, so that a lower clock with two busy cores is not mistaken for
// sharing.
#include "suite/worker/probes/loads/arithmetic.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_cores = 6;

double work_per_cycle(const ArithmeticLoad& load, std::size_t member, Members running, double window) {
    running.push_back(member);
    return load.rates(running, window)[member] / load.clocks(running, window / 4)[member];
}

// A binary search: it finds one core among n in log n steps.
std::size_t worst_partner(const ArithmeticLoad& load, std::size_t member, Members candidates, double window) {
    while (candidates.size() > 1) {
        const auto middle = candidates.begin() + std::ssize(candidates) / 2;
        const std::array halves{Members(candidates.begin(), middle), Members(middle, candidates.end())};
        candidates = halves.at(
            fastest(2, 2, [&](std::size_t i) { return -work_per_cycle(load, member, halves.at(i), window); }));
    }
    return candidates.at(0);
}

}  // namespace

void probe_system_smt(Bench& bench) {
    Team team(one_per_core(bench.cpus()));
    const ArithmeticLoad load = ArithmeticLoad::widest(bench, team);
    const Members tried = spread(team.everyone(), most_cores);
    auto series_left = static_cast<double>(tried.size());
    for (const std::size_t member : tried) {
        Members others = team.everyone();
        std::erase(others, member);
        const std::size_t partner = worst_partner(load, member, others, bench.budget(series_left * 8).window);
        const Budget budget = bench.budget(series_left--);
        const auto samples = sample(budget, [&] {
            const double alone = work_per_cycle(load, member, {}, budget.window / 2);
            return work_per_cycle(load, member, {partner}, budget.window / 2) / alone;
        });
        bench.emit({.metric = "kept-throughput",
                    .subject = core_name(team.cpu(member)),
                    .unit = Unit::ratio,
                    .details = {{"partner", core_name(team.cpu(partner))}},
                    .samples = samples});
    }
}

}  // namespace assay::suite
