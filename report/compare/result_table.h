#pragma once

#include "report/record/report.h"

namespace assay::report {

struct Ranking;
struct RankingEntry;

// The results of many reports, in a few dozen bytes each. What they have in common is kept once.
class ResultTable {
public:
    struct Row {
        std::uint32_t ranking = 0;
        std::uint32_t traits = 0;
        double value = 0;
        // NaN where there is none.
        double low = 0, high = 0, p99 = 0, p999 = 0, spread = 0, drift = 0;
    };

    ResultTable();
    ~ResultTable();

    // One row for each result of the final phase, pooled over the report's parts.
    std::vector<Row> add(const Report& report);
    // Without their entries, in order of first appearance.
    const std::vector<Ranking>& rankings() const { return rankings_; }
    RankingEntry entry_of(const Row& row) const;

private:
    std::vector<Ranking> rankings_;
    std::vector<RankingEntry> traits_;
    std::map<std::string, std::uint32_t> ranking_places_, trait_places_;
};

}  // namespace assay::report
