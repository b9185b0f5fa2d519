#pragma once

#include "report/compare/gather.h"
#include "report/cost/quote.h"
#include "report/decide/decision.h"

namespace assay::report {

struct DecideOptions {
    PriceSheet prices;
    std::string mode;  // If it is not empty, the only one that is considered.
    Exchange exchange;
};

// Throws InputError for what is ambiguous: a price, the work of a workload, or the machine of an offer.
BuyingDecision decide(const BuyerNeeds& needs, const Gathered& gathered, DecideOptions options);

}  // namespace assay::report
