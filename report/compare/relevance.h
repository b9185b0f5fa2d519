#pragma once

#include "report/compare/compare.h"

namespace assay::report {

// How much a result says about a purchase, most first. A machine with GPUs is bought for them.
enum class Relevance { own_job, gpu, other };

Relevance relevance_of(const Ranking& ranking);
void put_most_relevant_first(std::vector<Ranking>& rankings);
// That of the most relevant ranking in which at least two offers are ranked.
Relevance leading_relevance(const std::vector<Ranking>& rankings);

}  // namespace assay::report
