#pragma once

#include "report/compare/agreement.h"
#include "report/compare/conditions.h"
#include "report/compare/gather.h"
#include "report/cost/quote.h"

namespace assay::report {

// The reports of one provider's instance type that were run under the same conditions.
struct Offer {
    std::string name;
    std::string provider, instance, region;
    PlatformKind platform = PlatformKind::unknown;
    int hosts = 1;
    bool baseline = false;
    bool imported = false;
    Result verdict = Result::accept;  // The worst verdict among its reports.
    std::optional<double> gpus;       // In a node.
    std::optional<Price> price;       // Of a node-hour.
    std::vector<std::string> reports;
    ASSAY_FIELDS(name, provider, instance, region, platform, hosts, baseline, imported, verdict, gpus, price,
                 reports)
};

enum class Placing { best, tie, behind, alone, not_ranked };
constexpr auto names(Placing) { return std::array{"best", "tie", "behind", "alone", "not-ranked"}; }

// One offer's value in a ranking.
struct RankingEntry {
    std::string offer;
    double value = 0;
    std::optional<Interval> interval;
    Placing standing = Placing::alone;
    std::optional<int> more_runs;  // In a tie: the extra runs of each offer needed to confirm this difference.
    std::optional<double> against_best;  // Its value divided by the best value.
    MaybeText reason;                    // Why it is not ranked.
    int runs = 1;
    int parts = 0;  // The most GPUs, cores or links that one run's value is the median of; 0 for a whole node.
    double drift = 0;  // The standard deviation of the logarithm of one run's value.
    std::optional<double> p99, p999;
    std::optional<double> spread;  // The samples' standard deviation divided by their mean.
    std::vector<Mark> marks;
    Conditions conditions;
    ASSAY_FIELDS(offer, value, interval, standing, more_runs, against_best, reason, runs, parts, drift, p99,
                 p999, spread, marks, conditions)
};

// One result, or the cost of one unit of work, across the offers that have it.
struct Ranking {
    std::string probe;  // For a cost, the result that it comes from.
    std::string metric;
    Scalars params;
    std::string unit;
    Better better = Better::higher;
    bool headline = false;
    std::vector<std::string> best;  // Several in a tie; none if fewer than two could be ranked.
    std::vector<RankingEntry> offers;
    ASSAY_FIELDS(probe, metric, params, unit, better, headline, best, offers)

    const RankingEntry* of(const std::string& offer) const;
};

// A result compared with the baseline's. An overhead is the share by which it is worse, or negative if better.
struct Shift {
    std::string offer, probe, metric;
    Scalars params;
    std::string unit;
    bool headline = false;
    double baseline = 0;
    double value = 0;
    std::optional<double> overhead;
    std::optional<Interval> interval;
    std::string result;  // worse, better, tie or not-compared
    MaybeText reason;
    std::optional<double> p99_overhead, p999_overhead, baseline_spread, spread;
    std::vector<Mark> marks;
    ASSAY_FIELDS(offer, probe, metric, params, unit, headline, baseline, value, overhead, interval, result,
                 reason, p99_overhead, p999_overhead, baseline_spread, spread, marks)
};

struct OfferComparison {
    MaybeText currency;
    std::vector<Offer> offers;
    std::vector<LeftOut> left_out;
    std::vector<Ranking> costs;
    std::vector<Ranking> figures;
    std::vector<Shift> baseline;
    std::vector<OutputAgreement> outputs;
    std::vector<std::string> differences;  // Why some runs are not ranked.
    std::vector<std::string> platform;     // What the results show about bare metal and VMs.
    std::vector<std::string> notes;
    ASSAY_FIELDS(currency, offers, left_out, costs, figures, baseline, outputs, differences, platform, notes)
};

struct CompareOptions {
    std::vector<std::string> by;  // Labels to group by, in place of provider, instance type and region.
    std::optional<PriceSheet> prices;
    std::string mode;
    std::optional<double> stored_gb, egress_gb;
    Exchange exchange;
    bool priced = true;
};

// Throws InputError for an ambiguous price, or currencies without a rate.
OfferComparison compare_offers(const Gathered& gathered, CompareOptions options);

}  // namespace assay::report
