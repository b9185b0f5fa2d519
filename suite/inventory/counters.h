#pragma once

#include "report/record/counters.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

// Reads the NIC, TCP and scheduler counters into each one's `before`.
std::vector<Counter> read_counters(const Root& root);
// Takes each one's `after` from a later reading.
void close_counters(std::vector<Counter>& counters, const std::vector<Counter>& later);

}  // namespace assay::suite
