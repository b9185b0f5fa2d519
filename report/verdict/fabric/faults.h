#pragma once

#include "report/verdict/fabric/trunks.h"

namespace assay::report {

// Recomputes the faults of a finished campaign from its tests, and keeps those that pair tests cannot show.
// Throws InputError, without a file name, if a test refers to an unknown host, rail or round.
void recompute_faults(Fabric& fabric);

// The faults that the pair tests show. `gone` marks the hosts that dropped out.
std::vector<FabricFault> identify_faults(const Fabric& fabric, const Ports& ports,
                                         const std::vector<bool>& gone);

// The pair's lowest rate as a fraction of the reference, over the rails on which both its ports are healthy. It
// is 1 unless that rate is far below the pass mark.
double path_share(const PairTest& test, const Ports& ports);

}  // namespace assay::report
