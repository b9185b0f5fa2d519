#pragma once

#include <limits>

#include "report/decide/decision.h"

namespace assay::report {

inline constexpr double not_possible = std::numeric_limits<double>::infinity();

// A change to one offer, to see what it does to the cost.
struct WhatIf {
    double price = 1;   // A factor on the prices of its nodes.
    double speed = 1;   // A factor on its rates.
    double errors = 0;  // Moves each rate by this many standard errors, but not for the check of a deadline.
};

// The expected time of one job, or nothing for a workload that has no job size.
std::optional<double> hours_of_job(const Workload& workload, double rate);
bool meets_latency(const Workload& workload, const SizedRate& run);

// What any set of workloads costs if it shares the nodes of one offer in one mode. docs/decide.md gives the
// formulas. The arguments must outlive it.
class PoolModel {
public:
    PoolModel(const BuyerNeeds& needs, const CandidateOffer& offer, const BuyingMode& mode,
              WhatIf what_if = {});

    // Over the horizon, or `not_possible`.
    double cost(WorkloadSet set) const { return cheapest_layout(set).second; }
    // The set must be possible.
    NodePool describe(WorkloadSet set) const;

private:
    using ByYear = std::array<double, most_years>;

    // One way of running a workload. Its nodes are means over a year.
    struct Option {
        const SizedRate* run = nullptr;
        double spot_factor = 1;
        ByYear working{};  // At the measured rate.
        ByYear held{};     // With spot losses and idle time. For a service, whole copies of the job.
        double node_hours = 0;
    };

    // The option that each workload takes. It is null outside the set.
    struct Layout {
        std::array<const Option*, most_workloads> options{};
        int block = 1;
    };

    struct Load {
        double services = 0, batch = 0;
    };

    std::optional<Option> option_for(const Workload& workload, const SizedRate& run) const;
    void add_options(const Workload& workload, const std::vector<SizedRate>& rates);
    void add_periods();
    std::optional<Layout> layout_for(WorkloadSet set, int block) const;
    std::pair<Layout, double> cheapest_layout(WorkloadSet set) const;
    Load load_of(const Layout& layout, std::size_t year, WorkloadSet among = ~0U) const;
    double nodes_to_commit(const ByYear& demand, std::size_t first, std::size_t end, int block) const;
    CostParts costs_beside_nodes(const Layout& layout, const BilledPeriod& period) const;
    void split_node_cost(const Layout& layout, const BilledPeriod& period, CostParts& parts) const;
    // Fills in `pool`, unless it is null.
    double bill(const Layout& layout, NodePool* pool) const;

    const BuyerNeeds* needs_;
    const CandidateOffer* offer_;
    const BuyingMode* mode_;
    const BuyingMode* on_demand_;
    WhatIf what_if_;
    std::vector<std::vector<Option>> options_;  // For each workload, by rising node-hours.
    std::vector<ByYear> grown_;
    std::vector<int> blocks_{1};
    std::vector<BilledPeriod> periods_;
};

}  // namespace assay::report
