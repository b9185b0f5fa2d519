#include <rapidcheck/gtest.h>

#include <random>

#include "report/cost/breakeven.h"
#include "report/cost/job_cost.h"
#include "report/cost/own.h"
#include "tests/support.h"

namespace assay::report {
namespace {

// In quarters of a GPU, so that the sums of brute force are exact.
std::vector<Stretch> some_demand(int hours) {
    std::vector<Stretch> demand;
    demand.reserve(hours);
    for (int hour = 0; hour < hours; ++hour) demand.push_back({1.0 * hour, 1, *rc::gen::inRange(0, 60) / 4.0});
    return demand;
}

double some_rate() { return *rc::gen::resize(100, rc::gen::inRange(1, 20)) / 4.0; }

// Hour by hour, for every rented level in every term.
double cost_by_brute_force(const std::vector<Stretch>& demand, int floor, const OwnTerms& terms) {
    const double burst = terms.burst_availability * (terms.on_demand + terms.on_demand_egress) +
                         (1 - terms.burst_availability) * terms.shortfall_cost;
    const auto cost_on = [&](const Capacity& capacity, int gpus, double used) {
        return capacity.rate.per_hour / capacity.rate.speed * gpus +
               used * (1 - capacity.repair) * capacity.egress + used * capacity.repair * burst;
    };
    std::map<std::pair<int, bool>, std::array<double, 16>> by_term;
    for (const Stretch& hour : demand) {
        const bool delivered = hour.start >= terms.lead_hours;
        const int owned = delivered ? floor : 0;
        auto& costs = by_term[{static_cast<int>(hour.start / terms.resize_hours), delivered}];
        for (int rented = 0; rented < 16; ++rented) {
            const double on_owned = std::min<double>(hour.gpus, owned);
            const double on_rented = std::min<double>(hour.gpus - on_owned, rented);
            costs.at(rented) += cost_on(terms.owned, owned, on_owned) +
                                cost_on(terms.rented[0], rented, on_rented) +
                                (hour.gpus - on_owned - on_rented) * burst;
        }
    }
    double sum = 0;
    for (const auto& [term, costs] : by_term) sum += std::ranges::min(costs);
    return sum;
}

}  // namespace

RC_GTEST_PROP(Commit, TheRuleFindsWhatBruteForceFinds, ()) {
    const std::vector<Stretch> demand = some_demand(*rc::gen::inRange(1, 50));
    const double on_demand = some_rate();
    const double rate = some_rate();
    int best_level = 0;
    double best_cost = 1e300;
    for (int level = 0; level <= 20; ++level) {
        double cost = 0;
        for (const Stretch& hour : demand) cost += rate * level + on_demand * std::max(0.0, hour.gpus - level);
        if (cost <= best_cost) std::tie(best_level, best_cost) = std::pair(level, cost);
    }
    const CommitMode mode = plan_commitment(demand, on_demand, {{"mode", rate}}).modes[0];
    RC_ASSERT(mode.level == best_level);
    RC_ASSERT(mode.cost == best_cost);
}

RC_GTEST_PROP(Own, EveryFloorCostsWhatBruteForceFindsUnderAllTerms, ()) {
    const auto share = [] { return some_rate() / 10; };
    const OwnTerms terms{.on_demand = some_rate(),
                         .on_demand_egress = share(),
                         .burst_availability = 1 - share(),
                         .shortfall_cost = 2 * some_rate(),
                         .owned = {{"owned", some_rate(), 1 + share()}, share(), share()},
                         .rented = {{{"bare-metal", some_rate()}, share(), share()}},
                         .above = 0,
                         .resize_hours = 10,
                         .lead_hours = 1.0 * *rc::gen::inRange(0, 25)};
    const std::vector<Scenario> scenarios{{"a", 0.25, some_demand(35)}, {"b", 0.75, some_demand(35)}};
    for (const OwnedFloor& floor : plan_ownership(scenarios, terms).floors) {
        const double expected = 0.25 * cost_by_brute_force(scenarios[0].demand, floor.level, terms) +
                                0.75 * cost_by_brute_force(scenarios[1].demand, floor.level, terms);
        RC_ASSERT(std::abs(floor.expected_cost - expected) < 1e-8);
    }
}

TEST(Own, AShorterLifeRaisesOnlyTheHardwaresShare) {
    const OwnTerms terms{
        .on_demand = 4, .owned = {{"owned", 2}}, .life_hours = 3 * year_hours, .capital_share = 0.6};
    const Ownership result = plan_ownership({{"flat", 1, {{0, 4 * year_hours, 10}}}}, terms);
    EXPECT_DOUBLE_EQ(result.owned_rate, 0.8 + 1.2 * 4 / 3);
    EXPECT_EQ(result.recommended_floor, 10);
}

TEST(JobCost, SpotAgreesWithASimulation) {
    const JobTerms spot{.name = "spot",
                        .hours = 10,
                        .rate = 3,
                        .efficiency = 0.8,
                        .interrupt_every = 4,
                        .checkpoint_every = 3,
                        .checkpoint_hours = 0.1,
                        .restart_hours = 0.25};
    std::mt19937 random(1);
    std::exponential_distribution<double> until_interrupted(1 / 4.0);
    constexpr int jobs = 50'000;
    double hours = 0;
    for (int job = 0; job < jobs; ++job) {
        for (const double piece : {3.1, 3.1, 3.1, 1.0}) {
            for (double needed = piece;; needed = piece + 0.25) {
                const double alive = until_interrupted(random);
                hours += std::min(alive, needed);
                if (alive >= needed) break;
            }
        }
    }
    EXPECT_NEAR(cost_jobs({spot}).offers[0].cost / (hours / jobs * 3 / 0.8), 1, 0.01);
}

TEST(BreakEven, AtThatUtilizationOwningCostsWhatRentingDoes) {
    PurchaseTerms terms{.gpus = 8,
                        .purchase = 250'000,
                        .life_years = 4,
                        .capital_cost = 0.1,
                        .watts = 10'000,
                        .pue = 1.3,
                        .electricity = 0.1,
                        .space = 6000,
                        .support = 12'500,
                        .staff = 10'000,
                        .rate = 5,
                        .discount = 0.2,
                        .rented_egress = 0.25};
    const BreakEven result = break_even(terms);
    // Four payments of 78,867.70 repay 250,000 at 10%.
    EXPECT_NEAR(result.lifetime_cost.total, 4 * (78'867.70 + 11'388 + 28'500), 0.01);
    terms.utilization = result.break_even_utilization;
    EXPECT_DOUBLE_EQ(break_even(terms).owned_per_gpu_hour, 4.25);
}

}  // namespace assay::report
