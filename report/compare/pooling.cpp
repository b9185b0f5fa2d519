// Combines the results of several parts, or several runs, into one.
#include <functional>

#include "report/compare/drift.h"
#include "report/compare/parts.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

template <class Pick>
std::vector<double> picked(const std::vector<RankingEntry>& entries, const Pick& pick) {
    std::vector<double> values;
    for (const RankingEntry& entry : entries) {
        if (const std::optional<double> value = std::invoke(pick, entry)) values.push_back(*value);
    }
    return values;
}

}  // namespace

// The median of each quantity. The ends of the interval are the medians of the ends.
RankingEntry pooled(const std::vector<RankingEntry>& entries) {
    const auto middle = [&](const auto& pick) -> std::optional<double> {
        const std::vector<double> values = picked(entries, pick);
        return values.empty() ? std::nullopt : std::optional(median(values));
    };
    RankingEntry all = entries.front();
    all.value = middle(&RankingEntry::value).value_or(0);
    all.p99 = middle(&RankingEntry::p99);
    all.p999 = middle(&RankingEntry::p999);
    all.spread = middle(&RankingEntry::spread);
    all.drift = middle(&RankingEntry::drift).value_or(0);
    for (const RankingEntry& entry : entries) {
        all.parts = std::max(all.parts, entry.parts);
        if (entry.interval) all.interval = entry.interval;
        if (!all.reason) all.reason = entry.reason;
        if (!all.reason && entry.conditions != all.conditions)
            all.reason = "its own reports differ in " + condition_differences(all, entry);
        for (const Mark mark : entry.marks) {
            if (std::ranges::count(all.marks, mark) == 0) all.marks.push_back(mark);
        }
    }
    if (all.interval) {
        all.interval = {
            middle([](const RankingEntry& e) { return e.interval ? e.interval->low : e.value; }).value_or(0),
            middle([](const RankingEntry& e) { return e.interval ? e.interval->high : e.value; }).value_or(0)};
    }
    return all;
}

// Runs differ more than the samples within one run do. With too few runs for a confidence interval of their
// median, their range is used.
RankingEntry pooled_runs(const std::vector<RankingEntry>& runs, const Offer& offer) {
    RankingEntry all = pooled(runs);
    all.offer = offer.name;
    all.runs = static_cast<int>(runs.size());
    if (runs.size() == 1) return all;
    const std::vector<double> values = picked(runs, &RankingEntry::value);
    all.drift = drift_among(values, all.drift);
    const Interval between =
        median_interval(values).value_or(Interval{std::ranges::min(values), std::ranges::max(values)});
    const Interval within = all.interval.value_or(between);
    all.interval = {std::min(between.low, within.low), std::max(between.high, within.high)};
    return all;
}

}  // namespace assay::report
