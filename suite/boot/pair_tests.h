#pragma once

#include "suite/boot/fleet_link.h"

namespace assay::suite {

// Does this node's part in the fleet's pair tests: it leads them, takes part as a member, or does nothing.
// `flags` are added to the leader's run, which uses `subnets` as its rails. Throws InputError.
void join_pair_tests(FleetLink& link, const std::vector<std::string>& flags,
                     const std::vector<std::string>& subnets, const Console& console);

}  // namespace assay::suite
