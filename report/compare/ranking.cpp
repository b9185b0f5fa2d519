// Ranks the offers whose results are comparable.
#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/compare/drift.h"
#include "report/compare/parts.h"

namespace assay::report {
namespace {

Interval range_of(const RankingEntry& entry) {
    return entry.interval.value_or(Interval{entry.value, entry.value});
}

// An entry with the most common run conditions.
const RankingEntry* commonest(const std::vector<RankingEntry*>& entries) {
    std::map<Conditions::Values, int> counts;
    for (const RankingEntry* entry : entries) ++counts[*entry->conditions];
    return *std::ranges::max_element(entries, {},
                                     [&](const RankingEntry* entry) { return counts[*entry->conditions]; });
}

std::optional<double> overhead_of(const std::optional<double>& before, const std::optional<double>& after,
                                  Better better) {
    if (!before || !after || *before <= 0) return std::nullopt;
    return better == Better::lower ? *after / *before - 1 : 1 - *after / *before;
}

Shift shift_of(const Ranking& ranking, const RankingEntry& before, const RankingEntry& after) {
    Shift shift{after.offer,  ranking.probe,    ranking.metric, ranking.params,
                ranking.unit, ranking.headline, before.value,   after.value};
    shift.marks = after.marks;
    for (const Mark mark : before.marks) {
        if (std::ranges::count(shift.marks, mark) == 0) shift.marks.push_back(mark);
    }
    shift.reason = after.reason;
    if (before.reason) shift.reason = "the baseline: " + *before.reason;
    if (!shift.reason && before.conditions != after.conditions)
        shift.reason = "it differs in " + condition_differences(after, before);
    shift.result = "not-compared";
    if (shift.reason) return shift;

    const bool improved = (after.value > before.value) == (ranking.better == Better::higher);
    shift.result = within_noise(before, after, ranking.unit) ? "tie" : improved ? "better" : "worse";
    shift.overhead = overhead_of(before.value, after.value, ranking.better);
    const auto one_end = overhead_of(range_of(before).low, range_of(after).high, ranking.better);
    const auto other_end = overhead_of(range_of(before).high, range_of(after).low, ranking.better);
    if (before.interval && after.interval && one_end && other_end)
        shift.interval = {std::min(*one_end, *other_end), std::max(*one_end, *other_end)};
    shift.p99_overhead = overhead_of(before.p99, after.p99, Better::lower);
    shift.p999_overhead = overhead_of(before.p999, after.p999, Better::lower);
    shift.baseline_spread = before.spread;
    shift.spread = after.spread;
    return shift;
}

std::string a_few(const std::set<std::string>& items) {
    std::vector<std::string> shown(items.begin(), items.end());
    shown.resize(std::min<std::size_t>(shown.size(), 3));
    return join(shown, ", ") +
           (items.size() > shown.size() ? fmt::format(" and {} more", items.size() - shown.size()) : "");
}

// Offers that have a metric, but at a size that no other offer has.
void add_size_differences(const std::vector<Ranking>& results, std::vector<std::string>& differences) {
    std::map<std::string, std::vector<const Ranking*>> metrics;
    for (const Ranking& ranking : results) metrics[ranking.probe + " " + ranking.metric].push_back(&ranking);
    for (const auto& [name, rankings] : metrics) {
        std::map<std::string, std::set<std::string>> sizes;
        std::set<std::string> matched;
        for (const Ranking* ranking : rankings) {
            const std::string size = ranking->params.empty() ? "no parameters" : to_text(ranking->params);
            for (const RankingEntry& entry : ranking->offers) {
                sizes[entry.offer].insert(size);
                if (ranking->offers.size() > 1) matched.insert(entry.offer);
            }
        }
        if (sizes.size() < 2 || matched.size() == sizes.size()) continue;
        std::vector<std::string> each;
        each.reserve(sizes.size());
        for (const auto& [offer, own] : sizes) each.push_back(fmt::format("{} has {}", offer, a_few(own)));
        differences.push_back(fmt::format("The sizes of {} differ: {}.", name, join(each, "; ")));
    }
}

}  // namespace

std::string condition_differences(const RankingEntry& one, const RankingEntry& other) {
    std::vector<std::string> differences;
    for (const auto& [name, value] : *one.conditions) {
        const auto theirs = (*other.conditions).find(name);
        if (theirs != (*other.conditions).end() && theirs->second != value)
            differences.push_back(fmt::format("{} ({} against {})", name, value, theirs->second));
    }
    return join(differences, " and ");
}

void rank(Ranking& ranking, const std::set<std::string>& rejected) {
    std::vector<RankingEntry*> comparable;
    for (RankingEntry& entry : ranking.offers) {
        if (!entry.reason && rejected.contains(entry.offer))
            entry.reason = "one of its reports has the verdict reject";
        if (!entry.reason) comparable.push_back(&entry);
    }
    if (!comparable.empty()) {
        const RankingEntry usual = *commonest(comparable);
        for (RankingEntry* entry : comparable) {
            if (entry->conditions != usual.conditions)
                entry->reason =
                    fmt::format("it differs from {} in {}", usual.offer, condition_differences(*entry, usual));
        }
    }
    for (RankingEntry& entry : ranking.offers)
        entry.standing = entry.reason ? Placing::not_ranked : Placing::alone;
    std::erase_if(comparable, [](const RankingEntry* entry) { return entry->reason.has_value(); });
    if (comparable.size() < 2) return;

    const double sign = ranking.better == Better::higher ? -1 : 1;
    std::ranges::stable_sort(comparable, {}, [&](const RankingEntry* entry) { return sign * entry->value; });
    for (RankingEntry* entry : comparable) {
        entry->standing = within_noise(*entry, *comparable[0], ranking.unit) ? Placing::tie : Placing::behind;
        if (comparable[0]->value > 0) entry->against_best = entry->value / comparable[0]->value;
        if (entry->standing != Placing::tie) continue;
        ranking.best.push_back(entry->offer);
        entry->more_runs = runs_to_break_tie(*entry, *comparable[0], ranking.unit);
    }
    if (ranking.best.size() == 1) comparable[0]->standing = Placing::best;
}

std::vector<Shift> shifts_from(const Offer& baseline, const std::vector<Ranking>& results) {
    std::vector<Shift> shifts;
    for (const Ranking& ranking : results) {
        const RankingEntry* before = ranking.of(baseline.name);
        for (const RankingEntry& after : ranking.offers) {
            if (before != nullptr && &after != before) shifts.push_back(shift_of(ranking, *before, after));
        }
    }
    return shifts;
}

std::vector<std::string> differences_in(const OfferComparison& comparison) {
    std::map<std::pair<std::string, std::string>, std::set<std::string>> probes;
    for (const auto* rankings : {&comparison.figures, &comparison.costs}) {
        for (const Ranking& ranking : *rankings) {
            for (const RankingEntry& entry : ranking.offers) {
                if (entry.reason)
                    probes[{entry.offer, *entry.reason}].insert(
                        ranking.probe.substr(0, ranking.probe.find(' ')));
            }
        }
    }
    std::vector<std::string> differences;
    for (const auto& [why, names] : probes) {
        const char* remedy =
            contains(why.second, "tuning (") ? " --as-delivered compares the results from before tuning." : "";
        if (contains(why.second, "hosts unknown")) remedy = " Import it again with --hosts N.";
        differences.push_back(
            fmt::format("{} is not ranked on {}, because {}.{}", why.first, a_few(names), why.second, remedy));
    }
    add_size_differences(comparison.figures, differences);
    return differences;
}

}  // namespace assay::report
