#pragma once

#include "suite/boot/fleet_link.h"

namespace assay::suite {

// A node's part in its fleet's pair tests: leading them, serving the leader, or none. `flags` are added to the
// leader's run, which takes `subnets` for its rails. Throws InputError.
void join_pair_tests(FleetLink& link, const std::vector<std::string>& flags,
                     const std::vector<std::string>& subnets, const Console& console);

}  // namespace assay::suite
