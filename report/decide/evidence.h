#pragma once

#include "report/decide/decide.h"

// The steps from reports, needs and a price sheet to the candidates. Each adds what it finds missing or
// doubtful to the decision.
namespace assay::report {

// The reports of one provider's instance type, on any number of hosts, and what the needs file says of it.
struct OfferEvidence {
    CandidateOffer candidate;
    Offering offering;
    std::vector<const VerifiedReport*> runs;  // Only those that can be used.
    OfferTerms terms;
};

std::vector<OfferEvidence> offers_to_decide(const BuyerNeeds& needs, const Gathered& gathered,
                                            BuyingDecision& decision);
void add_rates(std::vector<OfferEvidence>& offers, const Workload& workload, BuyingDecision& decision);
void add_buying_modes(std::vector<OfferEvidence>& offers, const BuyerNeeds& needs, DecideOptions& options,
                      BuyingDecision& decision);

}  // namespace assay::report
