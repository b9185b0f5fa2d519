#pragma once

#include "report/record/health.h"

namespace assay::report {

// From banks named "P0 CHANNEL A" or "P0_Node0_Channel3_Dimm1". Names such as A1 mean different things to
// different vendors, so they give an empty list.
std::vector<MemoryChannel> named_channels(const std::vector<MemoryModule>& modules);

}  // namespace assay::report
