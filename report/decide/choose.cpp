// Chooses the purchase to recommend, and its runner-up.
#include <numeric>

#include "report/decide/sensitivity.h"
#include "report/input/durations.h"

namespace assay::report {
namespace {

Purchase purchase_of(const Allocation& allocation, const BuyerNeeds& needs,
                     const std::vector<CandidateOffer>& candidates) {
    Purchase purchase{.total = allocation.cost,
                      .per_year = allocation.cost / needs.horizon_hours * year_hours,
                      .years = std::vector<double>(needs.years())};
    for (const std::size_t offer : allocation.offers()) purchase.offers.push_back(candidates[offer].name);
    for (const PoolChoice& choice : allocation.pools) {
        const CandidateOffer& candidate = candidates[choice.offer];
        const NodePool& pool = purchase.pools.emplace_back(
            PoolModel(needs, candidate, candidate.modes[choice.mode]).describe(choice.set));
        purchase.contract_value += pool.contract_value;
        purchase.upfront += pool.upfront;
        purchase.costs.add(pool.costs);
        for (const BilledPeriod& period : pool.periods) purchase.years.at(period.year - 1) += period.cost;
    }
    return purchase;
}

// The cheapest allocation among `offers` that does without one of those that `allocation` uses.
Allocation without_one_offer(const AllocationSearch& search, const Allocation& allocation,
                             const std::vector<std::size_t>& offers) {
    Allocation best;
    for (const std::size_t dropped : allocation.offers()) {
        std::vector<std::size_t> rest = offers;
        std::erase(rest, dropped);
        if (const Allocation other = search.cheapest(rest); other.cost < best.cost) best = other;
    }
    return best;
}

// A further supplier is worth having only if it saves more than the measurements' noise.
Allocation with_fewest_offers(const AllocationSearch& search, const Sensitivity& sensitivity,
                              const Allocation& cheapest, const Allocation& best_alone) {
    if (cheapest.offers().size() == 1) return cheapest;
    if (best_alone.possible() && sensitivity.is_tie(best_alone, cheapest)) return best_alone;
    for (Allocation chosen = cheapest;;) {
        const Allocation simpler = without_one_offer(search, chosen, chosen.offers());
        if (!simpler.possible() || !sensitivity.is_tie(simpler, cheapest)) return chosen;
        chosen = simpler;
    }
}

}  // namespace

BuyingDecision choose_among(const BuyerNeeds& needs, const std::vector<CandidateOffer>& candidates) {
    BuyingDecision decision{.horizon_hours = needs.horizon_hours, .workloads = needs.workloads};
    const AllocationSearch search(needs, candidates);
    Allocation best_alone;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        const CandidateOffer& candidate = candidates[i];
        OfferCost offer{.name = candidate.name, .gpus = candidate.gpus, .modes = candidate.modes};
        const Allocation alone = search.cheapest({i});
        if (alone.possible()) offer.alone = purchase_of(alone, needs, candidates);
        if (alone.cost < best_alone.cost) best_alone = alone;
        for (std::size_t mode = 0; mode < candidate.modes.size(); ++mode) {
            const double total = search.cost_in_one_mode(i, mode);
            offer.total_by_mode[candidate.modes[mode].name] =
                total < not_possible ? std::optional(total) : std::nullopt;
        }
        for (std::size_t w = 0; w < needs.workloads.size(); ++w)
            offer.rates[needs.workloads[w].name] = candidate.rates[w];
        decision.offers.push_back(std::move(offer));
    }
    std::ranges::stable_sort(decision.offers, {},
                             [](const OfferCost& o) { return o.alone ? o.alone->total : not_possible; });
    for (std::size_t w = 0; w < needs.workloads.size(); ++w) {
        if (!search.can_be_done(w)) decision.undone.push_back(needs.workloads[w].name);
    }
    if (!decision.undone.empty()) return decision;

    std::vector<std::size_t> all(candidates.size());
    std::iota(all.begin(), all.end(), 0);
    const Sensitivity sensitivity(needs, candidates);
    const Allocation cheapest = search.cheapest(all);
    const Allocation chosen = with_fewest_offers(search, sensitivity, cheapest, best_alone);
    decision.recommended = purchase_of(chosen, needs, candidates);
    if (cheapest.cost < chosen.cost * (1 - 1e-9))
        decision.tied_split = purchase_of(cheapest, needs, candidates);
    const Allocation second = without_one_offer(search, chosen, all);
    if (!second.possible()) return decision;
    decision.runner_up = purchase_of(second, needs, candidates);
    decision.tie = second.cost <= chosen.cost || sensitivity.is_tie(chosen, second);
    decision.turning_points = sensitivity.turning_points(chosen, second);
    return decision;
}

}  // namespace assay::report
