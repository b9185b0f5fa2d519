// The sweep of owned floors, in turns with brute force. Usage: sweep_bench GROW.csv FLAT.csv SHRINK.csv
#include <cmath>
#include <ctime>

#include "report/cost/own.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

constexpr double on_demand = 4;
constexpr double bare_metal = 2.2;
constexpr double owned = 1.9;
constexpr std::size_t year = 8760;

// Tries every level from the floor to the year's peak, hour by hour.
double cheapest_year(std::span<const Stretch> hours, int floor) {
    const double peak = std::ranges::max(hours, {}, &Stretch::gpus).gpus;
    double best = HUGE_VAL;
    for (int level = floor; level == floor || level <= peak; ++level) {
        double burst = 0;
        for (const Stretch& hour : hours) burst += std::max(0.0, hour.gpus - level);
        best = std::min(best, (owned * floor + bare_metal * (level - floor)) * year + on_demand * burst);
    }
    return best;
}

std::vector<double> brute_force(const std::vector<Scenario>& scenarios, std::size_t floors) {
    std::vector<double> costs(floors);
    for (std::size_t floor = 0; floor < floors; ++floor) {
        for (const Scenario& scenario : scenarios) {
            for (std::size_t first = 0; first + year <= scenario.demand.size(); first += year)
                costs[floor] += scenario.weight * cheapest_year(std::span(scenario.demand).subspan(first, year),
                                                                static_cast<int>(floor));
        }
    }
    return costs;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

int race(std::span<char*> files) {
    const std::vector<Scenario> scenarios{{"grow", 0.4, read_demand(files[0], {}).stretches},
                                          {"flat", 0.4, read_demand(files[1], {}).stretches},
                                          {"shrink", 0.2, read_demand(files[2], {}).stretches}};
    const OwnTerms terms{.on_demand = on_demand,
                         .owned = {{"owned", owned}},
                         .rented = {{{"bare-metal", bare_metal}}},
                         .above = 0};
    std::vector<double> ours, theirs, ratios;
    for (int round = 0; round < 7; ++round) {
        const double start = cpu_seconds();
        const Ownership result = plan_ownership(scenarios, terms);
        const double middle = cpu_seconds();
        const std::vector<double> costs = brute_force(scenarios, result.floors.size());
        theirs.push_back(cpu_seconds() - middle);
        ours.push_back(middle - start);
        ratios.push_back(theirs.back() / ours.back());
        for (const OwnedFloor& floor : result.floors) {
            if (std::abs(floor.expected_cost - costs[floor.level]) > 0.005)
                throw InputError("the two disagree at floor {}", floor.level);
        }
    }
    const Ratio ratio = paired_ratio(ratios);
    fmt::print(
        "Sweep {}, brute force {}: {:.0f} times faster (95% interval {:.0f} to {:.0f}), and equal to the "
        "cent.\n",
        scaled(median(ours), Unit::seconds), scaled(median(theirs), Unit::seconds), ratio.value,
        ratio.interval.low, ratio.interval.high);
    return 0;
}

}  // namespace
}  // namespace assay::report

int main(int argc, char** argv) {
    try {
        if (argc == 4) return assay::report::race({argv + 1, 3});
        std::fputs("usage: sweep_bench GROW.csv FLAT.csv SHRINK.csv\n", stderr);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "sweep_bench: %s\n", error.what());
    }
    return 2;
}
