#include "report/verdict/cabling/slow_cables.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/findings.h"

namespace assay::report {
namespace {

std::string cable_list(const char* one, const char* several, std::vector<std::string> cables) {
    constexpr std::size_t shown = 8;
    if (cables.empty()) return "";
    const std::string more = cables.size() > shown ? fmt::format("; and {} more", cables.size() - shown) : "";
    cables.resize(std::min(cables.size(), shown));
    return fmt::format(". {} from {}{}", cables.size() == 1 ? one : several, join(cables, "; from "), more);
}

class SlowCables {
public:
    SlowCables(const Fabric& fabric, const Cabling& cabling)
        : fabric_(fabric), graph_(cabling), findings_(cabling_findings(cabling)) {
        for (const HostLink& one : graph_.host_links()) {
            if (one.link->layer != LinkLayer::unknown && !one.link->rail.empty())
                by_host_[one.adapter->host].push_back(&one);
        }
    }

    std::string of(const FabricFault& fault) const {
        std::string owner = fault.subject, rail = fabric_.rails.size() == 1 ? fabric_.rails[0].name : "";
        for (const FabricRail& one : fabric_.rails) {
            if (!fault.subject.ends_with("/" + one.name)) continue;
            rail = one.name;
            owner = fault.subject.substr(0, fault.subject.size() - rail.size() - 1);
        }
        if (!fault.host) return of_leaves(split(owner, "~"), rail);
        std::vector<std::string> cables;
        for (const HostLink* one : links_of(*fault.host, rail))
            cables.push_back(describe_cable(one->link->a, one->link->b));
        return cable_list("Its cable runs", "Its cables run", cables);
    }

private:
    // A campaign over TCP may name its rail by a subnet, or not at all. Then any of the host's links may be it.
    std::vector<const HostLink*> links_of(const std::string& host, const std::string& rail) const {
        const auto found = by_host_.find(host);
        if (found == by_host_.end()) return {};
        std::vector<const HostLink*> on_rail = found->second;
        std::erase_if(on_rail, [&](const HostLink* one) { return one->link->rail != rail; });
        return rail.empty() || (on_rail.empty() && fabric_.transport != "rdma") ? found->second : on_rail;
    }

    // A campaign knows a group of hosts by one name, though each of its rails can have a leaf of its own.
    std::set<std::string> switches_called(const std::vector<std::string>& names,
                                          const std::string& rail) const {
        std::map<std::pair<std::string, std::string>, std::map<std::string, int>> votes;
        for (const FabricHost& host : fabric_.hosts) {
            if (std::ranges::count(names, host.leaf) == 0) continue;
            for (const HostLink* one : links_of(host.name, rail))
                ++votes[{host.leaf, one->link->rail}][one->leaf->guid];
        }
        std::set<std::string> guids;
        for (const auto& [group, leaves] : votes) guids.insert(most_usual(leaves).first);
        return guids;
    }

    // Traffic cannot show which of a switch's uplinks is slow, but the cables' own faults can.
    std::string of_leaves(const std::vector<std::string>& names, const std::string& rail) const {
        const std::set<std::string> guids = switches_called(names, rail);
        const auto touches = [&](const CableEnd& end) { return guids.contains(end.guid); };
        std::vector<std::string> cables;
        for (const CablingFinding& finding : findings_) {
            if (!finding.host && std::ranges::any_of(finding.ends, touches))
                cables.push_back(describe_cable(finding.ends.front(), finding.ends.back()) + ", which has " +
                                 finding.rule);
        }
        if (!cables.empty()) return cable_list("The likely cable runs", "The likely cables run", cables);
        for (const SwitchLink& one : graph_.switch_links()) {
            if (touches(one.link->a) || touches(one.link->b))
                cables.push_back(describe_cable(one.link->a, one.link->b));
        }
        if (!cables.empty()) return cable_list("The cable runs", "It is one of the cables that run", cables);
        for (const std::string& guid : guids)
            cables.push_back(describe_end({graph_.find_switch(guid)->name, "", guid}));
        return cable_list("Check the uplinks", "Check the uplinks", cables);
    }

    const Fabric& fabric_;
    CablingGraph graph_;
    CablingFindings findings_;
    std::map<std::string, std::vector<const HostLink*>> by_host_;
};

}  // namespace

void name_slow_cables(Fabric& fabric, const Cabling& cabling) {
    if (fabric.tests.empty() || fabric.faults.empty()) return;
    using enum FaultKind;
    const SlowCables cables(fabric, cabling);
    for (FabricFault& fault : fabric.faults) {
        if (std::ranges::count(std::array{node, port, link, no_traffic, undecided}, fault.kind) > 0)
            fault.evidence += cables.of(fault);
    }
}

}  // namespace assay::report
