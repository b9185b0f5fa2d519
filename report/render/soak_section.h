#pragma once

#include "report/record/soak.h"
#include "report/render/page.h"

namespace assay::report {

// For the pages of a host, a group and a fleet.
Section soak_section(const Soak& soak);

}  // namespace assay::report
