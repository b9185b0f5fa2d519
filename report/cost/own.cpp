#include "report/cost/own.h"

#include <algorithm>
#include <cmath>

namespace assay::report {
namespace {

// The cost of one GPU: a fixed cost for every hour, and an extra cost for each hour that it is needed.
struct Tariff {
    double fixed = 0;
    double in_use = 0;
};

// A period in which the owned and rented capacity stay the same.
struct Term {
    DurationCurve curve;
    bool delivered = false;
};

Tariff tariff_of(const Capacity& capacity, double burst) {
    return {capacity.rate.for_equal_work(), (1 - capacity.repair) * capacity.egress + capacity.repair * burst};
}

std::vector<Term> terms_of(const Scenario& scenario, const OwnTerms& terms, double horizon) {
    std::vector<double> cuts{terms.lead_hours, horizon};
    for (int i = 0; i * terms.resize_hours < horizon; ++i) cuts.push_back(i * terms.resize_hours);
    std::sort(cuts.begin(), cuts.end());
    std::vector<Term> all;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
        if (cuts[i] > cuts[i - 1])
            all.push_back(
                {DurationCurve(scenario.demand, cuts[i - 1], cuts[i]), cuts[i - 1] >= terms.lead_hours});
    }
    return all;
}

// Whether a GPU is worth renting depends on its own hours alone, so the best top level is the same for any
// floor.
double cost_of(const std::vector<Term>& terms, int floor, const Tariff& owned,
               const std::optional<Tariff>& rented, double burst) {
    double cost = 0;
    for (const auto& [curve, delivered] : terms) {
        const int low = delivered ? floor : 0;
        const int high = rented ? std::max(low, curve.best_level(rented->fixed, burst - rented->in_use)) : low;
        const Tariff middle = rented.value_or(Tariff{});
        cost += owned.fixed * low * curve.hours() + owned.in_use * (curve.above(0) - curve.above(low));
        cost += middle.fixed * (high - low) * curve.hours() +
                middle.in_use * (curve.above(low) - curve.above(high));
        cost += burst * curve.above(high);
    }
    return cost;
}

double weighted(const std::vector<double>& values, const std::vector<Scenario>& scenarios) {
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum += values[i] * scenarios[i].weight;
    return sum;
}

void add_regrets(Ownership& result, const std::vector<Scenario>& scenarios) {
    for (std::size_t i = 0; i < scenarios.size(); ++i) {
        const OwnedFloor& best =
            *std::ranges::min_element(result.floors, {}, [&](const OwnedFloor& f) { return f.costs[i]; });
        result.scenarios[i].best_floor = best.level;
        for (OwnedFloor& floor : result.floors) floor.regrets.push_back(floor.costs[i] - best.costs[i]);
    }
    for (OwnedFloor& floor : result.floors) {
        floor.expected_regret = weighted(floor.regrets, scenarios);
        floor.worst_regret = std::ranges::max(floor.regrets);
    }
}

void recommend(Ownership& result, const OwnTerms& terms) {
    const auto lowest = std::ranges::min_element(result.scenarios, {}, &ScenarioSummary::gpu_hours);
    const std::size_t bad = terms.bad.value_or(lowest - result.scenarios.begin());
    const OwnedFloor& cheapest = *std::ranges::min_element(result.floors, {}, &OwnedFloor::expected_cost);
    const OwnedFloor* safest = &cheapest;
    for (const OwnedFloor& floor : result.floors) {
        if (floor.expected_cost <= cheapest.expected_cost * (1 + terms.within) &&
            std::pair(floor.costs[bad], floor.expected_cost) <
                std::pair(safest->costs[bad], safest->expected_cost))
            safest = &floor;
        if (!result.owning_loses_from && floor.expected_cost > result.floors[0].expected_cost * (1 + 1e-12))
            result.owning_loses_from = floor.level;
    }
    result.bad_scenario = result.scenarios[bad].name;
    result.cheapest_floor = cheapest.level;
    result.recommended_floor = safest->level;
    result.recommended_gpus = static_cast<int>(std::ceil(safest->level / terms.owned.rate.speed - 1e-9));
}

}  // namespace

Ownership plan_ownership(const std::vector<Scenario>& scenarios, const OwnTerms& terms) {
    double horizon = 0;
    for (const Scenario& s : scenarios)
        horizon = std::max(horizon, s.demand.back().start + s.demand.back().hours);
    if (terms.lead_hours >= horizon)
        throw InputError("The lead time must be shorter than the scenarios' {} hours. Give longer scenarios.",
                         grouped(horizon, 0));
    if (horizon / terms.resize_hours > 5000)
        throw InputError(
            "The rented capacity would be resized over 5,000 times. Give a longer --resize-every.");

    const double burst = terms.burst_availability * (terms.on_demand + terms.on_demand_egress) +
                         (1 - terms.burst_availability) * terms.shortfall_cost;
    Tariff owned = tariff_of(terms.owned, burst);
    if (terms.life_hours)
        owned.fixed *=
            1 + terms.capital_share * (terms.planned_hours.value_or(horizon) / *terms.life_hours - 1);
    Ownership result{.within = terms.within, .owned_rate = owned.fixed, .burst_rate = burst};

    std::vector<std::vector<Term>> futures;
    int top = 0;
    for (const Scenario& scenario : scenarios) {
        ScenarioSummary& summary =
            result.scenarios.emplace_back(ScenarioSummary{scenario.name, scenario.weight});
        double hours = 0;
        for (const Term& term : futures.emplace_back(terms_of(scenario, terms, horizon))) {
            top = std::max(top, term.curve.top());
            hours += term.curve.hours();
            summary.gpu_hours += term.curve.above(0);
        }
        if (futures.size() == 1) result.hours = hours;
        if (std::abs(hours - result.hours) > 0.001 * result.hours) {
            throw InputError(
                "Scenario {} covers {} hours, and {} covers {}. Make them cover the same hours, with --to or "
                "--gaps.",
                scenario.name, grouped(hours, 0), scenarios[0].name, grouped(result.hours, 0));
        }
    }
    const auto costs_at = [&](int floor, const std::optional<Tariff>& rented) {
        std::vector<double> costs;
        costs.reserve(futures.size());
        for (const auto& future : futures) costs.push_back(cost_of(future, floor, owned, rented, burst));
        return costs;
    };

    result.plans.push_back({.name = "on-demand", .costs = costs_at(0, std::nullopt)});
    for (const Capacity& rented : terms.rented)
        result.plans.push_back({.name = rented.rate.name, .costs = costs_at(0, tariff_of(rented, burst))});
    for (OwnPlan& plan : result.plans) plan.expected_cost = weighted(plan.costs, scenarios);

    std::optional<Tariff> above;
    if (terms.above) {
        above = tariff_of(terms.rented.at(*terms.above), burst);
        result.above = terms.rented.at(*terms.above).rate.name;
    }
    // Past the peak, the sweep goes on only to find where owning starts to lose.
    for (int level = 0; level <= 4 * top; ++level) {
        if (level > top && result.floors.back().expected_cost > result.floors[0].expected_cost) break;
        OwnedFloor& floor =
            result.floors.emplace_back(OwnedFloor{.level = level, .costs = costs_at(level, above)});
        floor.expected_cost = weighted(floor.costs, scenarios);
    }
    add_regrets(result, scenarios);
    recommend(result, terms);
    return result;
}

}  // namespace assay::report
