#pragma once

#include "report/record/report.h"

namespace assay::report {

// An emulated result is priced, and so is one that was CPU-bound or that may be a burst. The cost keeps the
// mark.
bool is_priceable(const Measurement& m);

struct GpusPriced {
    double bought = 0;          // How many the price buys, counted as they are sold.
    double share_in_scope = 1;  // The part of the price that those in the run bear.
};
// For a run that left some GPUs out, only a price sheet or a label can say.
std::optional<GpusPriced> gpus_priced(const Report& report, const Price& price);

// What the work of each job costs, on the hosts that it ran on. `price` is for all the report's hosts.
std::vector<Cost> job_unit_costs(const Report& report, const Price& price);

}  // namespace assay::report
