#pragma once

#include "report/compare/compare.h"

// What a comparison says about the cost of a job's work.
namespace assay::report {

// "cpu.gemm fp64", or for a job "job chat: hosts=2 model=small-8b".
std::string source_of_cost(const Ranking& cost);

// The rankings of the latencies at which that work was served, each with its name.
std::vector<std::pair<std::string, const Ranking*>> latencies_of_cost(const Ranking& cost,
                                                                      const OfferComparison& comparison);
// A sentence, after a space, on those of the one cheapest offer. Empty if there are none.
std::string latency_of_cheapest(const Ranking& cost, const OfferComparison& comparison);

}  // namespace assay::report
