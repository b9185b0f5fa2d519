#pragma once

#include <set>

#include "report/compare/compare.h"

// The steps of a comparison.
namespace assay::report {

struct OfferRuns {
    Offer offer;
    std::vector<const VerifiedReport*> runs;

    // Every report, the hosts' own included.
    std::vector<const Report*> reports() const;
};

std::vector<OfferRuns> group_offers(const Gathered& gathered, const std::vector<std::string>& by);
void price_offers(std::vector<OfferRuns>& offers, CompareOptions& options, std::vector<std::string>& notes);

// The entry for one measurement. If that has no interval, the range of its samples is used.
RankingEntry entry_of(const Measurement& m, const Report& report);
// The parameters, and anything else that determines a result's size.
Scalars size_of(const Measurement& m);

RankingEntry pooled(const std::vector<RankingEntry>& entries);
RankingEntry pooled_runs(const std::vector<RankingEntry>& runs, const Offer& offer);

// These collect the entries. rank() places them.
std::vector<Ranking> result_rankings(const std::vector<OfferRuns>& offers, const ResultTable& table);
std::vector<Ranking> cost_rankings(const std::vector<OfferRuns>& offers);

// "tuning (auto against none)"; empty if the two were run under the same conditions.
std::string condition_differences(const RankingEntry& one, const RankingEntry& other);
void rank(Ranking& ranking, const std::set<std::string>& rejected);
std::vector<Shift> shifts_from(const Offer& baseline, const std::vector<Ranking>& results);
std::vector<std::string> differences_in(const OfferComparison& comparison);
std::vector<std::string> explain_platforms(const OfferComparison& comparison);

}  // namespace assay::report
