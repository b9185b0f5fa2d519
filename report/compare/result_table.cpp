#include "report/compare/result_table.h"

#include <cmath>

#include "report/compare/parts.h"

namespace assay::report {

ResultTable::ResultTable() = default;
ResultTable::~ResultTable() = default;

std::vector<ResultTable::Row> ResultTable::add(const Report& report) {
    std::map<std::uint32_t, std::vector<const Measurement*>> results;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        if (!m.measured() || m.phase != phase || (m.value <= 0 && m.unit != Unit::ratio)) continue;
        const Ranking heading{m.probe, m.metric, size_of(m), std::string(name_of(m.unit)), m.better};
        const std::string name =
            join({heading.probe, heading.metric, to_text(heading.params), heading.unit}, "\n");
        const std::uint32_t place = ranking_places_.try_emplace(name, rankings_.size()).first->second;
        if (place == rankings_.size()) rankings_.push_back(heading);
        rankings_[place].headline = rankings_[place].headline || m.headline;
        results[place].push_back(&m);
    }
    std::vector<Row> rows;
    rows.reserve(results.size());
    for (const auto& [place, parts] : results) {
        const bool whole = std::ranges::count(parts, whole_node, &Measurement::subject) > 0;
        std::vector<RankingEntry> entries;
        for (const Measurement* m : parts) {
            if (!whole || m->subject == whole_node) entries.push_back(assay::report::entry_of(*m, report));
        }
        const RankingEntry all = pooled(entries);
        const RankingEntry traits{.reason = all.reason,
                                  .parts = whole ? 0 : static_cast<int>(entries.size()),
                                  .marks = all.marks,
                                  .conditions = all.conditions};
        std::string key = fmt::format("{} {}", traits.parts, traits.reason.value_or(""));
        for (const Mark mark : traits.marks) key += fmt::format("\n{}", name_of(mark));
        for (const auto& [name, value] : *traits.conditions) key += fmt::format("\n{}={}", name, value);
        const std::uint32_t shared = trait_places_.try_emplace(key, traits_.size()).first->second;
        if (shared == traits_.size()) traits_.push_back(traits);
        const Interval interval = all.interval.value_or(Interval{NAN, NAN});
        rows.push_back({place, shared, all.value, interval.low, interval.high, all.p99.value_or(NAN),
                        all.p999.value_or(NAN), all.spread.value_or(NAN), all.drift});
    }
    return rows;
}

RankingEntry ResultTable::entry_of(const Row& row) const {
    const auto known = [](double value) { return std::isnan(value) ? std::nullopt : std::optional(value); };
    RankingEntry entry = traits_[row.traits];
    entry.value = row.value;
    if (known(row.low)) entry.interval = {row.low, row.high};
    entry.p99 = known(row.p99);
    entry.p999 = known(row.p999);
    entry.spread = known(row.spread);
    entry.drift = row.drift;
    return entry;
}

}  // namespace assay::report
