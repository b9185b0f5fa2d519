#pragma once

#include "report/decide/search.h"

namespace assay::report {

// What would reverse the order of two allocations. Each keeps its pools, but their sizes follow the change.
class Sensitivity {
public:
    Sensitivity(const BuyerNeeds& needs, const std::vector<CandidateOffer>& candidates)
        : needs_(&needs), candidates_(&candidates) {}

    // Whether the noise of the measurements could explain the difference.
    bool is_tie(const Allocation& one, const Allocation& other) const;
    // Those of the runner-up's offer come first. None if it is already the cheaper.
    std::vector<TurningPoint> turning_points(const Allocation& winner, const Allocation& runner_up) const;

private:
    double cost_if(const Allocation& allocation, std::size_t offer, const WhatIf& what_if) const;
    std::optional<double> turning_factor(const Allocation& winner, const Allocation& runner_up,
                                         std::size_t offer, Lever lever, bool upwards) const;

    const BuyerNeeds* needs_;
    const std::vector<CandidateOffer>* candidates_;
};

}  // namespace assay::report
