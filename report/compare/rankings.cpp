// Each offer's results and costs, pooled over its parts and its runs.
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/compare/parts.h"
#include "report/cost/unit_cost.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

using RankingKey = std::tuple<std::string, std::string, Scalars, std::string>;

// Rankings, in order of first appearance.
class RankingList {
public:
    void enter(const Ranking& heading, const RankingEntry& run) {
        const std::size_t place =
            places_.try_emplace({heading.probe, heading.metric, heading.params, heading.unit}, rankings.size())
                .first->second;
        if (place == rankings.size()) rankings.push_back(heading);
        rankings[place].headline = rankings[place].headline || heading.headline;
        runs_[place].push_back(run);
    }

    void close(const Offer& offer) {
        for (const auto& [place, runs] : runs_) rankings[place].offers.push_back(pooled_runs(runs, offer));
        runs_.clear();
    }

    std::vector<Ranking> rankings;

private:
    std::map<RankingKey, std::size_t> places_;
    std::map<std::size_t, std::vector<RankingEntry>> runs_;
};

// The costs if every result were at the better end of its interval (+1), its value (0) or the worse end (-1).
std::vector<Cost> costs_at(Report report, const Price& price, int end) {
    for (Measurement& m : report.measurements) {
        std::erase_if(m.marks, [](Mark mark) { return mark == Mark::imported || mark == Mark::unchecked; });
        if (end == 0 || !m.measured() || (m.samples.empty() && !m.interval)) continue;
        const Interval range =
            m.interval ? *m.interval : Interval{std::ranges::min(m.samples), std::ranges::max(m.samples)};
        m.value = (end > 0) == (m.better == Better::higher) ? range.high : range.low;
    }
    return unit_costs(report, price);
}

void enter_costs(const Report& report, const Price& price, RankingList& list) {
    const std::vector<Cost> costs = costs_at(report, price, 0);
    const std::vector<Cost> least = costs_at(report, price, +1);
    const std::vector<Cost> most = costs_at(report, price, -1);
    for (std::size_t i = 0; i < costs.size(); ++i) {
        const std::vector<std::string> words = split(costs[i].basis, " ");
        auto basis = words.size() < 2 ? std::vector<const Measurement*>() : report.results(words[0], words[1]);
        std::erase_if(basis, [](const Measurement* m) { return contains(to_text(m->params), "mode=burst"); });
        const Scalars& work = costs[i].params;
        std::erase_if(basis, [&](const Measurement* m) { return !work.empty() && m->params != work; });
        if (basis.empty()) continue;                        // The price itself, of the run or of a GPU-hour.
        if (costs[i].metric == "per-pflop-gemm") continue;  // On a node, per-pflop is the same cost.
        std::ranges::stable_sort(basis, {}, &Measurement::doubtful);
        RankingEntry entry = entry_of(*basis.front(), report);
        std::set<std::string> sizes;
        for (const Measurement* m : basis) sizes.insert(to_text(size_of(*m)));
        entry.conditions = entry.conditions.with("sizes", join({sizes.begin(), sizes.end()}, ", "));
        entry.value = costs[i].value;
        entry.p99 = entry.p999 = std::nullopt;
        const bool bounded = entry.interval && least.size() == costs.size() && most.size() == costs.size();
        entry.interval = bounded ? std::optional(Interval{least[i].value, most[i].value}) : std::nullopt;
        list.enter({words[0] + " " + words[1], costs[i].metric, work, costs[i].unit, Better::lower, true},
                   entry);
    }
}

// The peak loop decides nothing where every offer that ran it also has the cost of sustained arithmetic.
void drop_needless_peak(std::vector<Ranking>& costs) {
    const auto peak = std::ranges::find(costs, "per-pflop-peak", &Ranking::metric);
    if (peak == costs.end()) return;
    const auto is_sustained_for_all = [&](const Ranking& cost) {
        return cost.metric == "per-pflop" &&
               std::ranges::equal(cost.offers, peak->offers, {}, &RankingEntry::offer, &RankingEntry::offer);
    };
    if (std::ranges::any_of(costs, is_sustained_for_all)) costs.erase(peak);
}

}  // namespace

std::vector<Ranking> result_rankings(const std::vector<OfferRuns>& offers, const ResultTable& table) {
    std::vector<Ranking> rankings = table.rankings();
    for (const OfferRuns& offer : offers) {
        std::map<std::size_t, std::vector<const ResultTable::Row*>> rows;
        for (const VerifiedReport* run : offer.runs) {
            for (const ResultTable::Row& row : run->results) rows[row.ranking].push_back(&row);
        }
        for (const auto& [place, own] : rows) {
            std::vector<RankingEntry> runs;
            runs.reserve(own.size());
            for (const ResultTable::Row* row : own) runs.push_back(table.entry_of(*row));
            rankings[place].offers.push_back(pooled_runs(runs, offer.offer));
        }
    }
    for (Ranking& ranking : rankings) {
        ranking.offers.shrink_to_fit();
        const auto is_of_parts = [](const RankingEntry& entry) { return entry.parts > 1; };
        if (crosses_network(ranking.probe) ||
            std::ranges::count(ranking.offers, 0, &RankingEntry::parts) == 0 ||
            std::ranges::none_of(ranking.offers, is_of_parts))
            continue;
        for (RankingEntry& entry : ranking.offers)
            entry.conditions =
                entry.conditions.with("subject", is_of_parts(entry) ? "one part" : "the whole node");
    }
    return rankings;
}

std::vector<Ranking> cost_rankings(const std::vector<OfferRuns>& offers) {
    RankingList list;
    for (const OfferRuns& offer : offers) {
        if (!offer.offer.price) continue;
        for (const Report* report : offer.reports()) {
            Price price = *offer.offer.price;
            price.per_hour *= static_cast<double>(std::max<std::size_t>(report->members.size(), 1));
            enter_costs(*report, price, list);
        }
        list.close(offer.offer);
    }
    drop_needless_peak(list.rankings);
    return list.rankings;
}

}  // namespace assay::report
