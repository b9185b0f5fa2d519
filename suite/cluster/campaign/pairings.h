#pragma once

#include <utility>
#include <vector>

#include "suite/layer.h"

// Rounds of disjoint pairs of the numbers below `count`.
namespace assay::suite {

using Pairs = std::vector<std::pair<int, int>>;

// Each with the next, then each with the one before.
std::vector<Pairs> neighbour_rounds(int count);
// Those, then across 2, 4, 8 ... places.
std::vector<Pairs> doubling_rounds(int count);
std::vector<Pairs> all_pair_rounds(int count);

}  // namespace assay::suite
