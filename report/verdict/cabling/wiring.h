#pragma once

#include <set>

#include "report/verdict/cabling/graph.h"

namespace assay::report {

using RailLeaves = std::map<std::string, const FabricSwitch*>;

// Which leaf each of a host's rails is on. In a rail-optimised fabric, a group of hosts shares one leaf for
// each rail. So a host that is cabled nearly, but not quite, like a much larger group belongs to that group.
struct HostWiring {
    std::map<std::string, const HostLink*> links;  // By rail.
    RailLeaves leaves;
    int alike = 0;     // The hosts that are cabled in just this way, itself included.
    RailLeaves usual;  // The group's leaves. Its own, if it belongs to no other.
    int usual_count = 0;
};

// By host. With `rails`, other links are ignored.
std::map<std::string, HostWiring> host_wirings(const CablingGraph& graph,
                                               const std::set<std::string>& rails = {});

// Each host's leaf, for a campaign or for Slurm, which know one switch a host. The leaf of a group's first rail
// stands for all of that group's leaves. `rails` are the ones that will carry the traffic, if that is known.
std::map<std::string, const FabricSwitch*> leaf_of_hosts(const CablingGraph& graph,
                                                         const std::set<std::string>& rails = {});

}  // namespace assay::report
