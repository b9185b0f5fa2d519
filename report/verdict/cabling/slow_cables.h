#pragma once

#include "report/record/cabling.h"
#include "report/record/fabric.h"

namespace assay::report {

// Adds both ends of its cables to the evidence of each slow port, node or link. Call it once on faults that
// were just identified.
void name_slow_cables(Fabric& fabric, const Cabling& cabling);

}  // namespace assay::report
