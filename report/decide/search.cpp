#include "report/decide/search.h"

namespace assay::report {
namespace {

// Of equal costs, the first one found is kept: the earlier mode, and the fewer pools.
constexpr double clearly_less = 1 - 1e-12;

// `alone` has the cheapest single pool for each set.
Allocation best_division(const std::vector<PoolChoice>& alone) {
    std::vector<double> least(alone.size(), not_possible);
    std::vector<WorkloadSet> first_pool(alone.size());
    least[0] = 0;
    for (WorkloadSet set = 1; set < alone.size(); ++set) {
        // Each division is met once, by the pool that holds the set's first workload.
        const WorkloadSet others = set & (set - 1);
        for (WorkloadSet beside = others;; beside = (beside - 1) & others) {
            const WorkloadSet pool = beside | (set ^ others);
            const double cost = alone[pool].cost + least[set ^ pool];
            if (cost < least[set] * clearly_less) {
                least[set] = cost;
                first_pool[set] = pool;
            }
            if (beside == 0) break;
        }
    }
    Allocation allocation{.cost = least.back()};
    for (auto left = static_cast<WorkloadSet>(alone.size() - 1); allocation.possible() && left != 0;
         left ^= first_pool[left])
        allocation.pools.push_back(alone[first_pool[left]]);
    return allocation;
}

void keep_cheaper_pools(std::vector<PoolChoice>& alone, const std::vector<double>& costs, std::size_t offer,
                        std::size_t mode) {
    for (WorkloadSet set = 1; set < alone.size(); ++set) {
        if (costs[set] < alone[set].cost * clearly_less) alone[set] = {offer, mode, set, costs[set]};
    }
}

}  // namespace

double Allocation::paid_to(std::size_t offer) const {
    double sum = 0;
    for (const PoolChoice& pool : pools) sum += pool.offer == offer ? pool.cost : 0;
    return sum;
}

std::vector<std::size_t> Allocation::offers() const {
    std::vector<std::size_t> used;
    for (const PoolChoice& pool : pools) {
        if (std::ranges::count(used, pool.offer) == 0) used.push_back(pool.offer);
    }
    std::ranges::stable_sort(used, std::greater(), [&](std::size_t offer) { return paid_to(offer); });
    return used;
}

AllocationSearch::AllocationSearch(const BuyerNeeds& needs, const std::vector<CandidateOffer>& candidates)
    : everything_((1U << needs.workloads.size()) - 1) {
    for (const CandidateOffer& candidate : candidates) {
        auto& by_mode = costs_.emplace_back();
        for (const BuyingMode& mode : candidate.modes) {
            const PoolModel model(needs, candidate, mode);
            std::vector<double>& by_set = by_mode.emplace_back(everything_ + 1, not_possible);
            for (WorkloadSet set = 1; set <= everything_; ++set) by_set[set] = model.cost(set);
        }
    }
}

Allocation AllocationSearch::cheapest(const std::vector<std::size_t>& offers) const {
    std::vector<PoolChoice> alone(everything_ + 1);
    for (const std::size_t offer : offers) {
        for (std::size_t mode = 0; mode < costs_[offer].size(); ++mode)
            keep_cheaper_pools(alone, costs_[offer][mode], offer, mode);
    }
    return best_division(alone);
}

double AllocationSearch::cost_in_one_mode(std::size_t offer, std::size_t mode) const {
    std::vector<PoolChoice> alone(everything_ + 1);
    keep_cheaper_pools(alone, costs_[offer][mode], offer, mode);
    return best_division(alone).cost;
}

bool AllocationSearch::can_be_done(std::size_t workload) const {
    return std::ranges::any_of(costs_, [&](const auto& by_mode) {
        return std::ranges::any_of(by_mode,
                                   [&](const auto& by_set) { return by_set[1U << workload] < not_possible; });
    });
}

}  // namespace assay::report
