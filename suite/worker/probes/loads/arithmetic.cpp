#include "suite/worker/probes/loads/arithmetic.h"

#include "report/stats/estimate.h"

namespace assay::suite {

ArithmeticLoad::ArithmeticLoad(const Bench& bench, Team& team, const PeakKernel& kernel)
    : team_(&team), kernel_(kernel), rounds_(bench.resources().emulated ? 256 : kernel.most_rounds) {}

std::optional<ArithmeticLoad> ArithmeticLoad::best(const Bench& bench, Team& team, Arithmetic arithmetic) {
    std::vector<ArithmeticLoad> loads;
    for (const PeakKernel& kernel : peak_kernels(arithmetic)) {
        if (bench.may_choose("kernel", kernel.name)) loads.push_back(ArithmeticLoad(bench, team, kernel));
    }
    if (loads.empty()) return std::nullopt;
    const double window = bench.budget(16).window;
    return loads[fastest(loads.size(), 4,
                         [&](std::size_t i) { return total(loads[i].rates(team.everyone(), window)); })];
}

ArithmeticLoad ArithmeticLoad::widest(const Bench& bench, Team& team) {
    return {bench, team, peak_kernels(Arithmetic::fp64).front()};
}

double ArithmeticLoad::batch(std::size_t member) const {
    const auto products = static_cast<double>(rounds_ * kernel_.products);
    const double sum = kernel_.run(rounds_, 3, 5);
    if (sum != products * 15) {
        throw ProbeFailure(Cause::wrong_result,
                           fmt::format("the {} {} sum was {}, not {}", kernel_.name,
                                       name_of(kernel_.arithmetic), sum, products * 15),
                           core_name(team_->cpu(member)));
    }
    return 2 * products;
}

std::vector<double> ArithmeticLoad::rates(const Members& members, double seconds) const {
    return team_->rates(members, seconds, [this](std::size_t member) { return batch(member); });
}

// Each clock measurement is far shorter than the time that a core takes to leave its vector frequency.
std::vector<double> ArithmeticLoad::clocks(const Members& members, double seconds) const {
    constexpr std::int64_t cycles = 1 << 17;
    constexpr std::uint64_t step = 3;
    std::vector<std::vector<double>> readings(team_->size());
    team_->rates(members, seconds, [&](std::size_t member) {
        const double work = batch(member);
        const double start = now();
        const std::uint64_t sum = count_cycles(cycles, step);
        readings[member].push_back(cycles / (now() - start));
        if (sum != cycles * step)
            throw ProbeFailure(Cause::wrong_result, "an integer sum was wrong", core_name(team_->cpu(member)));
        return work;
    });
    std::vector<double> hertz(team_->size());
    for (const std::size_t member : members) hertz[member] = median(readings[member]);
    return hertz;
}

}  // namespace assay::suite
