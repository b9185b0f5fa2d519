#include "report/verdict/cabling/wiring.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/checks.h"

namespace assay::report {
namespace {

std::set<const FabricSwitch*> switches_among(const RailLeaves& leaves) {
    std::set<const FabricSwitch*> switches;
    for (const auto& [rail, leaf] : leaves) switches.insert(leaf);
    return switches;
}

// Two points for a rail on the group's leaf for it, and one for a rail on another of the group's leaves.
std::size_t wiring_likeness(const RailLeaves& own, const RailLeaves& group) {
    std::size_t points = 0;
    for (const auto& [rail, leaf] : own) {
        const auto same = group.find(rail);
        if (same == group.end()) continue;
        if (same->second == leaf) ++points;
        if (std::ranges::count(group, leaf, &RailLeaves::value_type::second) > 0) ++points;
    }
    return points;
}

using WiringCounts = std::vector<std::pair<RailLeaves, int>>;

void join_nearest_group(const WiringCounts& groups, HostWiring& host) {
    host.usual = host.leaves;
    host.usual_count = host.alike;
    std::size_t best = 0;
    for (const auto& [leaves, count] : groups) {
        if (count < 2 * host.alike) break;
        const std::size_t points = wiring_likeness(host.leaves, leaves);
        // A host with few ports, such as a storage server, is of another kind.
        const bool is_same_kind = 2 * host.leaves.size() > leaves.size() && host.leaves.size() <= leaves.size();
        if (!is_same_kind || points < leaves.size() || points <= best) continue;
        best = points;
        host.usual = leaves;
        host.usual_count = count;
    }
}

using RailsOnLeaves = std::map<const FabricSwitch*, std::map<std::string, int>>;

// Nothing if the difference may well be by design.
std::optional<Severity> misplacement(const HostWiring& host, const HostLink& stray,
                                     const RailsOnLeaves& rails) {
    const std::map<std::string, int>& on_leaf = rails.at(stray.leaf);
    const int same_rail = on_leaf.at(stray.link->rail);
    if (2 * same_rail <= most_usual(on_leaf).second || stray.leaf->level > 1) return Severity::incomplete;
    // The right rail, but the leaf of another group of hosts.
    return same_rail > 2 * host.alike ? std::optional(Severity::warning) : std::nullopt;
}

}  // namespace

std::map<std::string, HostWiring> host_wirings(const CablingGraph& graph, const std::set<std::string>& rails) {
    std::map<std::string, HostWiring> hosts;
    for (const HostLink& one : graph.host_links()) {
        const std::string& rail = one.link->rail;
        if (one.adapter->host.empty() || rail.empty() || (!rails.empty() && !rails.contains(rail))) continue;
        hosts[one.adapter->host].links.emplace(rail, &one);
        hosts[one.adapter->host].leaves.emplace(rail, one.leaf);
    }
    std::map<RailLeaves, int> counts;
    for (const auto& [name, host] : hosts) ++counts[host.leaves];
    // Where all of a host's ports share a leaf, the last host of a leaf can spill over to the next.
    WiringCounts groups(counts.begin(), counts.end());
    std::erase_if(groups, [](const auto& group) { return switches_among(group.first).size() < 2; });
    std::ranges::stable_sort(groups, std::greater(), &WiringCounts::value_type::second);
    for (auto& [name, host] : hosts) {
        host.alike = counts.at(host.leaves);
        join_nearest_group(groups, host);
    }
    return hosts;
}

std::map<std::string, const FabricSwitch*> leaf_of_hosts(const CablingGraph& graph,
                                                         const std::set<std::string>& rails) {
    std::map<std::string, HostWiring> hosts = host_wirings(graph, rails);
    if (hosts.empty()) {
        hosts = host_wirings(graph);
        // Nothing says which of several Ethernet networks the traffic will take.
        std::erase_if(hosts, [](const auto& host) {
            return host.second.links.begin()->second->link->layer == LinkLayer::ethernet &&
                   switches_among(host.second.leaves).size() > 1;
        });
    }
    std::map<std::string, const FabricSwitch*> leaves;
    for (const auto& [name, host] : hosts) leaves[name] = host.usual.begin()->second;
    return leaves;
}

void check_rail_leaves(const CablingGraph& graph, const PlannedDevices& planned, CablingFindings& findings) {
    RailsOnLeaves rails;
    for (const HostLink& one : graph.host_links()) {
        if (!one.link->rail.empty()) ++rails[one.leaf][one.link->rail];
    }
    for (const auto& [name, host] : host_wirings(graph)) {
        if (planned.hosts.contains(name)) continue;
        const std::string peers = counted(static_cast<std::size_t>(host.usual_count), "similar host");
        for (const auto& [rail, leaf] : host.usual) {
            const CableEnd right{leaf->name, "", leaf->guid};
            const auto own = host.links.find(rail);
            if (own == host.links.end()) {
                if (graph.cabling().partial) continue;
                findings.push_back({"missing-rail",
                                    Severity::warning,
                                    fmt::format("{} shows no link on {}, which {} have on {}", name, rail,
                                                peers, describe_end(right)),
                                    {{name, rail}, right},
                                    name});
            } else if (const HostLink& stray = *own->second; stray.leaf != leaf) {
                const std::optional<Severity> severity = misplacement(host, stray, rails);
                if (!severity) continue;
                findings.push_back(
                    {"wrong-leaf",
                     *severity,
                     fmt::format("{} is cabled to {}, but {} have this rail on {}", describe_end(stray.link->a),
                                 describe_end(stray.link->b), peers, describe_end(right)),
                     {stray.link->a, stray.link->b},
                     name});
            }
        }
    }
}

}  // namespace assay::report
