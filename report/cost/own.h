#pragma once

#include "report/cost/commit.h"

namespace assay::report {

struct Scenario {
    std::string name;
    double weight = 1;
    std::vector<Stretch> demand;
};

// Capacity that is billed for every hour, used or not.
struct Capacity {
    Rate rate;
    double egress = 0;  // For each GPU-hour of work done on it.
    double repair = 0;  // The fraction of the time that it is down, when its work goes to on-demand.
};

struct OwnTerms {
    double on_demand = 0;
    double on_demand_egress = 0;
    double burst_availability = 1;  // The fraction of on-demand GPU-hours that are available.
    double shortfall_cost = 0;      // The cost of each GPU-hour that is not.
    Capacity owned;
    std::vector<Capacity> rented;      // Each is also a plan of its own.
    std::optional<std::size_t> above;  // Which of them is rented on top of the owned GPUs.
    double resize_hours = year_hours;  // How often what is rented can change.
    double lead_hours = 0;             // Until the owned GPUs arrive, and are paid for.
    std::optional<double> life_hours;  // How long the owned GPUs really last.
    std::optional<double>
        planned_hours;               // The life that their rate assumes: by default, the scenarios' length.
    double capital_share = 1;        // The part of that rate which pays for the hardware.
    double within = 0.01;            // How far above the minimum a recommended floor may cost.
    std::optional<std::size_t> bad;  // By default, the scenario with least demand.
};

// `costs` and `regrets` have one item for each scenario.
struct OwnPlan {
    std::string name;
    double expected_cost = 0;
    std::vector<double> costs;
    ASSAY_FIELDS(name, expected_cost, costs)
};

struct OwnedFloor {
    int level = 0;
    double expected_cost = 0;
    std::vector<double> costs;
    std::vector<double> regrets;  // The extra cost over the best floor for that scenario.
    double expected_regret = 0;
    double worst_regret = 0;
    ASSAY_FIELDS(level, expected_cost, costs, regrets, expected_regret, worst_regret)
};

struct ScenarioSummary {
    std::string name;
    double weight = 0;
    double gpu_hours = 0;
    int best_floor = 0;
    ASSAY_FIELDS(name, weight, gpu_hours, best_floor)
};

struct Ownership {
    int recommended_floor = 0;
    int recommended_gpus = 0;  // How many owned GPUs do that much work.
    int cheapest_floor = 0;
    std::optional<int> owning_loses_from;
    double within = 0;
    double hours = 0;
    double owned_rate = 0;  // After speed and a shorter life.
    double burst_rate = 0;  // After egress and shortfalls.
    std::optional<std::string> above;
    std::string bad_scenario;
    std::vector<ScenarioSummary> scenarios;
    std::vector<OwnPlan> plans;      // Those that own nothing.
    std::vector<OwnedFloor> floors;  // From 0, in steps of one GPU.
    ASSAY_FIELDS(recommended_floor, recommended_gpus, cheapest_floor, owning_loses_from, within, hours,
                 owned_rate, burst_rate, above, bad_scenario, scenarios, plans, floors)
};

// Costs every owned floor under every scenario. The weights add up to 1. Throws InputError.
Ownership plan_ownership(const std::vector<Scenario>& scenarios, const OwnTerms& terms);

}  // namespace assay::report
