#pragma once

#include "report/record/report.h"

namespace assay::report {

// An emulated result is priced, and so is one that was CPU-bound or that may be a burst. The cost keeps the
// mark.
bool is_priceable(const Measurement& m);

// What the work of each job costs, on the hosts that it ran on. `price` is for all the report's hosts.
std::vector<Cost> job_unit_costs(const Report& report, const Price& price);

}  // namespace assay::report
