#include "report/render/job_costs.h"

#include "report/base/text.h"
#include "report/record/application.h"

namespace assay::report {

std::string source_of_cost(const Ranking& cost) {
    if (!cost.params.contains(job_param::job)) return cost.probe;
    Scalars work = cost.params;
    for (const char* name : {job_param::job, job_param::application, job_param::unit, "digest"})
        work.erase(name);
    return fmt::format("job {}{}{}", to_text(cost.params.at(job_param::job)), work.empty() ? "" : ": ",
                       to_text(work));
}

std::vector<std::pair<std::string, const Ranking*>> latencies_of_cost(const Ranking& cost,
                                                                      const OfferComparison& comparison) {
    std::vector<std::pair<std::string, const Ranking*>> latencies;
    if (cost.params.empty()) return latencies;
    for (const Ranking& ranking : comparison.figures) {
        if (ranking.metric == job_metric::ttft_p99 && ranking.params == cost.params)
            latencies.emplace_back("p99 TTFT", &ranking);
        if (ranking.metric == job_metric::tpot_p99 && ranking.params == cost.params)
            latencies.emplace_back("p99 TPOT", &ranking);
    }
    return latencies;
}

std::string latency_of_cheapest(const Ranking& cost, const OfferComparison& comparison) {
    if (cost.best.size() != 1) return {};
    std::vector<std::string> parts;
    for (const auto& [name, latency] : latencies_of_cost(cost, comparison)) {
        if (const RankingEntry* entry = latency->of(cost.best[0]))
            parts.push_back(fmt::format("a {} of {}", name, scaled(entry->value, Unit::seconds)));
    }
    return parts.empty() ? "" : fmt::format(" It served them at {}.", join(parts, " and "));
}

}  // namespace assay::report
