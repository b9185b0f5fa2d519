#include "report/compare/compare.h"

#include "report/base/text.h"
#include "report/compare/parts.h"
#include "report/compare/relevance.h"

namespace assay::report {

const RankingEntry* Ranking::of(const std::string& offer) const {
    const auto found = std::ranges::find(offers, offer, &RankingEntry::offer);
    return found == offers.end() ? nullptr : &*found;
}

OfferComparison compare_offers(const Gathered& gathered, CompareOptions options) {
    OfferComparison comparison{.left_out = gathered.left_out, .notes = gathered.notes};
    std::vector<std::string>& notes = comparison.notes;
    std::vector<OfferRuns> offers = group_offers(gathered, options.by);
    if (options.priced) price_offers(offers, options, notes);
    for (const std::string& note : options.exchange.notes()) notes.push_back(note);
    if (gathered.keys.empty() && !offers.empty())
        notes.emplace_back(
            "The reports compared are intact, but anyone can sign one. Use --key to admit only signers that "
            "you trust.");

    std::vector<std::string> baselines;
    std::set<std::string> rejected;
    for (const OfferRuns& offer : offers) {
        comparison.offers.push_back(offer.offer);
        if (offer.offer.baseline) baselines.push_back(offer.offer.name);
        if (offer.offer.verdict == Result::reject) rejected.insert(offer.offer.name);
        if (offer.offer.price) comparison.currency = offer.offer.price->currency;
    }
    if (baselines.size() > 1)
        throw InputError("The baseline is ambiguous: it holds {}. Name the reports of only one offer.",
                         join(baselines, " and "));

    comparison.figures = result_rankings(offers, *gathered.results);
    comparison.costs = cost_rankings(offers);
    put_most_relevant_first(comparison.figures);
    put_most_relevant_first(comparison.costs);
    // This comes before the ranking, which excludes rejected offers. Their loss against the baseline is still
    // useful.
    if (!baselines.empty())
        comparison.baseline =
            shifts_from(*std::ranges::find(comparison.offers, true, &Offer::baseline), comparison.figures);
    for (Ranking& ranking : comparison.figures) rank(ranking, rejected);
    for (Ranking& ranking : comparison.costs) rank(ranking, rejected);
    comparison.outputs = output_agreements(offers, notes);
    comparison.differences = differences_in(comparison);
    comparison.platform = explain_platforms(comparison);
    return comparison;
}

}  // namespace assay::report
