// The first and the second half of the cores run alone, then together. The loss is 1 - together / (sum alone).
// It shows how much two tenants of this machine would slow each other down.
#include "suite/worker/probes/loads/arithmetic.h"
#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

Measurement loss(const char* metric, const Team& team, const Budget& budget,
                 const std::function<double(const Members&, double)>& rate) {
    // hwloc's order keeps a socket, and then a NUMA node, together.
    const Members all = team.everyone();
    const Members first(all.begin(), all.begin() + std::ssize(all) / 2);
    const Members second(all.begin() + std::ssize(all) / 2, all.end());
    Measurement m{.metric = metric,
                  .unit = Unit::ratio,
                  .better = Better::lower,
                  .details = {{"cores", std::ssize(all)}}};
    m.samples = sample(budget, [&] {
        const double first_alone = rate(first, budget.window / 2);
        const double together = rate(all, budget.window / 2);
        return 1 - together / (first_alone + rate(second, budget.window / 2));
    });
    return m;
}

}  // namespace

void probe_system_halves(Bench& bench) {
    Team team(one_per_core(bench.cpus()));
    StreamLoad stream(bench, team, {.members = team.everyone(), .caches = 4});
    stream.start(StreamOp::triad, team.everyone(), 0);
    Measurement bandwidth =
        loss("bandwidth-loss", team, bench.budget(2),
             [&](const Members& members, double seconds) { return stream.rate(members, seconds); });
    stream.verify();
    if (stream.fits_cache(Members(team.size() / 2))) bandwidth.mark(Mark::fits_cache);
    bench.emit(bandwidth);

    const ArithmeticLoad arithmetic = ArithmeticLoad::widest(bench, team);
    bench.emit(loss("compute-loss", team, bench.budget(), [&](const Members& members, double seconds) {
        return total(arithmetic.rates(members, seconds));
    }));
}

}  // namespace assay::suite
