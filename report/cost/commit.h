#pragma once

#include <span>

#include "report/cost/demand.h"

namespace assay::report {

// For each GPU of a pool, the hours that it is needed. Demand fills the pool from GPU 1 upwards.
class DurationCurve {
public:
    // The curve of the demand between the hours `from` and `to`.
    explicit DurationCurve(std::span<const Stretch> stretches, double from = 0, double to = 1e300);

    double hours() const { return hours_; }
    // The fewest GPUs that always suffice.
    int top() const { return static_cast<int>(needed_.size()); }
    // For how long GPU number `gpu`, from 1, is in use. Half a GPU for an hour counts as half an hour.
    double hours_needed(int gpu) const { return gpu > top() ? 0 : needed_[gpu - 1]; }
    // The GPU-hours that `level` GPUs leave unmet.
    double above(int level) const { return level >= top() ? 0 : above_[level]; }
    // The most GPUs that each pay for themselves, billed `rate` for every hour and saving `saving` when needed.
    int best_level(double rate, double saving) const;

private:
    double hours_ = 0;
    std::vector<double> needed_, above_;
};

// A way of buying, and its price for one GPU-hour.
struct Rate {
    std::string name;
    double per_hour = 0;
    double speed = 1;                 // The work of one of its GPUs, in on-demand GPUs.
    std::optional<double> node_gpus;  // Where it is known, whole nodes are bought.
    std::optional<double> term_hours;
    ASSAY_FIELDS(name, per_hour, speed)

    double for_equal_work() const { return per_hour / speed; }
};

struct CommitMode {
    std::string name;
    int level = 0;  // In on-demand GPUs' worth of work.
    double cost = 0;
    double rate = 0;
    double speed = 1;
    int gpus = 0;  // How many GPUs of this mode do that work.
    double break_even_utilization = 0;
    double utilization = 0;
    double saving = 0;
    std::optional<int> nodes;
    std::optional<double> term_hours;
    std::optional<double> contract_value;
    bool outlasts_demand =
        false;  // Then `cost` and `saving` are for a part of the term, and it is never the best.
    ASSAY_FIELDS(name, level, cost, rate, speed, gpus, break_even_utilization, utilization, saving, nodes,
                 term_hours, contract_value, outlasts_demand)
};

struct CurvePoint {
    int gpus = 0;
    double share = 0;  // The fraction of the hours in which that GPU is needed.
    ASSAY_FIELDS(gpus, share)
};

struct Commitment {
    double gpu_hours = 0;
    double hours = 0;
    double mean_gpus = 0;
    double least_gpus = 0;
    double peak_gpus = 0;
    double on_demand_rate = 0;
    double on_demand_cost = 0;
    std::string best = "on-demand";
    std::vector<CommitMode> modes;
    std::vector<CurvePoint> curve;
    ASSAY_FIELDS(gpu_hours, hours, mean_gpus, least_gpus, peak_gpus, on_demand_rate, on_demand_cost, best,
                 modes, curve)
};

// The best level for each mode alone, with the rest bought on demand.
Commitment plan_commitment(std::span<const Stretch> demand, double on_demand, const std::vector<Rate>& rates);

}  // namespace assay::report
