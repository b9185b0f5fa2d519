#include "report/compare/relevance.h"

#include "report/catalog/probes.h"

namespace assay::report {
namespace {

// A cost's ranking names its metric too.
std::string probe_ranked(const Ranking& ranking) { return ranking.probe.substr(0, ranking.probe.find(' ')); }

}  // namespace

Relevance relevance_of(const Ranking& ranking) {
    const std::string probe = probe_ranked(ranking);
    if (probe == probes::job_command.name) return Relevance::own_job;
    const bool is_of_gpus =
        family_of(probe) == Family::gpu || family_of(probe) == Family::nccl || uses_xla(probe);
    return is_of_gpus ? Relevance::gpu : Relevance::other;
}

void put_most_relevant_first(std::vector<Ranking>& rankings) {
    std::ranges::stable_sort(rankings, {}, [](const Ranking& ranking) {
        return std::pair(relevance_of(ranking), family_of(probe_ranked(ranking)) == Family::nccl);
    });
}

Relevance leading_relevance(const std::vector<Ranking>& rankings) {
    Relevance leading = Relevance::other;
    for (const Ranking& ranking : rankings) {
        if (!ranking.best.empty()) leading = std::min(leading, relevance_of(ranking));
    }
    return leading;
}

}  // namespace assay::report
