#include "report/decide/sensitivity.h"

#include <cmath>
#include <set>

namespace assay::report {
namespace {

// The offer that `one` relies on most, compared with `other`. It is one that `other` lacks, if there is any.
std::size_t offer_most_at_stake(const Allocation& one, const Allocation& other) {
    return std::ranges::max(one.offers(), {}, [&](std::size_t offer) {
        return std::pair(other.paid_to(offer) == 0, one.paid_to(offer) - other.paid_to(offer));
    });
}

}  // namespace

double Sensitivity::cost_if(const Allocation& allocation, std::size_t offer, const WhatIf& what_if) const {
    const CandidateOffer& candidate = (*candidates_)[offer];
    double sum = 0;
    for (const PoolChoice& pool : allocation.pools) {
        sum += pool.offer == offer
                   ? PoolModel(*needs_, candidate, candidate.modes[pool.mode], what_if).cost(pool.set)
                   : pool.cost;
    }
    return sum;
}

// A slow machine is slow at everything, so an offer's rates move together, and offers move independently. For
// one workload that is billed by use, this is the test of `assay compare`.
bool Sensitivity::is_tie(const Allocation& one, const Allocation& other) const {
    constexpr double errors_at_95 = 1.96;
    const Allocation& cheaper = one.cost <= other.cost ? one : other;
    const Allocation& dearer = one.cost <= other.cost ? other : one;
    const double lead = std::log(dearer.cost / cheaper.cost);
    std::set<std::size_t> offers;
    for (const Allocation* allocation : {&one, &other}) {
        for (const PoolChoice& pool : allocation->pools) offers.insert(pool.offer);
    }
    double squares = 0;
    for (const std::size_t offer : offers) {
        double lost = 0;
        for (const double errors : {-errors_at_95, errors_at_95}) {
            const WhatIf what_if{.errors = errors};
            lost = std::max(
                lost, lead - std::log(cost_if(dearer, offer, what_if) / cost_if(cheaper, offer, what_if)));
        }
        squares += lost * lost;
    }
    return lead <= std::sqrt(squares) + 1e-9;
}

// Whole nodes make the cost rise in steps, so this walks to the first change that is enough before it bisects.
std::optional<double> Sensitivity::turning_factor(const Allocation& winner, const Allocation& runner_up,
                                                  std::size_t offer, Lever lever, bool upwards) const {
    constexpr double farthest = 100;
    const auto turns = [&](double factor) {
        const WhatIf what_if = lever == Lever::price ? WhatIf{.price = factor} : WhatIf{.speed = factor};
        return cost_if(runner_up, offer, what_if) < cost_if(winner, offer, what_if);
    };
    const double step = upwards ? 1.02 : 1 / 1.02;
    double short_of = 1;
    while (!turns(short_of * step)) {
        short_of *= step;
        if (short_of > farthest || short_of < 1 / farthest) return std::nullopt;
    }
    double enough = short_of * step;
    for (int halving = 0; halving < 30; ++halving) {
        const double middle = (short_of + enough) / 2;
        (turns(middle) ? enough : short_of) = middle;
    }
    return enough;
}

std::vector<TurningPoint> Sensitivity::turning_points(const Allocation& winner,
                                                      const Allocation& runner_up) const {
    std::vector<TurningPoint> points;
    if (runner_up.cost <= winner.cost * (1 + 1e-9)) return points;
    for (const bool helps : {true, false}) {
        const Allocation& buyer = helps ? runner_up : winner;
        const std::size_t offer = offer_most_at_stake(buyer, helps ? winner : runner_up);
        const PoolChoice largest = std::ranges::max(
            buyer.pools, {}, [&](const PoolChoice& p) { return p.offer == offer ? p.cost : 0; });
        const BuyingMode& mode = (*candidates_)[offer].modes[largest.mode];
        for (const Lever lever : {Lever::price, Lever::speed}) {
            const auto factor =
                turning_factor(winner, runner_up, offer, lever, helps == (lever == Lever::speed));
            if (!factor) continue;
            points.push_back(
                {.offer = (*candidates_)[offer].name, .what = lever, .factor = *factor, .mode = mode.name});
            if (lever == Lever::speed) continue;
            points.back().from = mode.price;
            points.back().to = mode.price * *factor;
        }
    }
    return points;
}

}  // namespace assay::report
