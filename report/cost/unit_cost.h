#pragma once

#include "report/record/report.h"

namespace assay::report {

// What the measured work costs at `price`, and what the run itself cost.
std::vector<Cost> unit_costs(const Report& report, const Price& price);
// Whether a cost can be computed from this measurement.
bool is_basis_of_a_cost(const Measurement& m);

// "1.50", "$1.50", "1,50" or "1.50/h". Throws InputError, also for "1,500", which is ambiguous.
double parse_price(std::string_view text);

}  // namespace assay::report
