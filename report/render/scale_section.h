#pragma once

#include "report/record/contract.h"
#include "report/render/page.h"

namespace assay::report {

// Each collective's result against the count of hosts, with the order's floors. Empty without curves.
Section scale_section(const std::vector<ScaleCurve>& curves);

}  // namespace assay::report
