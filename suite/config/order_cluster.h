#pragma once

#include "report/base/files.h"
#include "report/record/report.h"
#include "suite/layer.h"

// Reads what an order says of a whole cluster. Each throws InputError for terms that contradict each other.
namespace assay::suite {

// `counts` is the order, or one of its kinds. Returns false for a key that is no count.
bool set_count(Order& counts, const std::string& key, const std::string& value);
// Fills in the counts that follow from the others.
void settle_counts(Order& order, const fs::path& source);
// Checks a floor's hosts= and algorithm=. NCCL's algorithm is the ring unless the floor says otherwise.
void settle_scale(Floor& floor);

}  // namespace assay::suite
