#pragma once

#include "suite/cluster/group.h"

namespace assay::suite {

// Which port of each host is on which rail. Ports are matched by their place in the machine, as two hosts that
// are cabled alike can name them differently.
struct RailMap {
    RdmaUse use;                        // A rail is named after its port on the host with most links.
    std::vector<std::string> unlinked;  // "HOST/PORT", for each host that has no link on a rail.
};

// The rails of EFA, or else of InfiniBand and RoCE, on which at least `least_hosts` have a link.
RailMap map_rails(const std::map<std::string, const Inventory*>& hosts, bool efa, std::size_t least_hosts = 1);

}  // namespace assay::suite
