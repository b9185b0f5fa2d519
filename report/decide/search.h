#pragma once

#include "report/decide/pool.h"

namespace assay::report {

// Which workloads share nodes of which offer, in which mode.
struct PoolChoice {
    std::size_t offer = 0, mode = 0;
    WorkloadSet set = 0;
    double cost = not_possible;
};

struct Allocation {
    std::vector<PoolChoice> pools;
    double cost = not_possible;

    bool possible() const { return cost < not_possible; }
    // The one that is paid most comes first.
    std::vector<std::size_t> offers() const;
    double paid_to(std::size_t offer) const;
};

// Finds the cheapest way of dividing the workloads among pools. Workloads that share a pool share its whole
// nodes and its minimum, so they cannot be placed one at a time. It costs every set of workloads in every pool,
// and then builds up the best division of each set from those of its subsets.
class AllocationSearch {
public:
    AllocationSearch(const BuyerNeeds& needs, const std::vector<CandidateOffer>& candidates);

    Allocation cheapest(const std::vector<std::size_t>& offers) const;
    double cost_in_one_mode(std::size_t offer, std::size_t mode) const;
    bool can_be_done(std::size_t workload) const;

private:
    WorkloadSet everything_;
    std::vector<std::vector<std::vector<double>>> costs_;  // By offer, mode and set.
};

}  // namespace assay::report
