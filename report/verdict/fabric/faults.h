#pragma once

#include "report/verdict/fabric/trunks.h"

namespace assay::report {

// Names the faults of a finished campaign from its tests again. Those that no pair test can show stay. Throws
// InputError, without a place, for a test of a host, a rail or a round that it does not have.
void conclude_again(Fabric& fabric);

// The faults that the pair tests show. `gone` marks the hosts that dropped out.
std::vector<FabricFault> name_faults(const Fabric& fabric, const Ports& ports, const std::vector<bool>& gone);

// The pair's lowest share of the reference, over the rails on which both its ports are good; 1 unless that is
// far below the mark.
double path_share(const PairTest& test, const Ports& ports);

}  // namespace assay::report
