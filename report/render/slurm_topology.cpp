// Slurm wants a tree. A fat tree is none, so switches that serve the same hosts are merged into one.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/cabling_page.h"
#include "report/render/fleet_page.h"
#include "report/verdict/cabling/wiring.h"

namespace assay::report {
namespace {

// Sets of switches that are merged as links join them. Each set is known by its first member.
class MergedSwitches {
public:
    const FabricSwitch* first_of(const FabricSwitch* one) {
        const FabricSwitch* first = one;
        while (parents_.contains(first)) first = parents_.at(first);
        if (first != one) parents_[one] = first;
        return first;
    }

    void merge(const FabricSwitch* one, const FabricSwitch* other) {
        const auto [first, second] = std::minmax({first_of(one), first_of(other)});
        if (first != second) parents_[second] = first;
    }

private:
    std::map<const FabricSwitch*, const FabricSwitch*> parents_;
};

// Slurm takes only some characters in a name, and no name twice.
class SlurmNames {
public:
    std::string add(const std::string& wanted) {
        std::string name = file_safe(wanted);
        for (int number = 2; !taken_.insert(name).second; ++number)
            name = fmt::format("{}-{}", file_safe(wanted), number);
        return name;
    }

private:
    std::set<std::string> taken_;
};

using TreeTops = std::map<const FabricSwitch*, std::vector<std::string>>;

// Gives a common parent to the tops that are now in one set.
std::string add_parents(TreeTops& tops, MergedSwitches& merged, int level, SlurmNames& names) {
    TreeTops joined;
    for (const auto& [one, own] : tops) joined[merged.first_of(one)].push_back(own.front());
    std::string lines;
    for (int number = 0; auto& [one, children] : joined) {
        if (children.size() < 2) continue;
        const std::string name = names.add(fmt::format("level{}-{}", level, ++number));
        lines += fmt::format("SwitchName={} Switches={}\n", name, join(children, ","));
        children = {name};
    }
    tops = std::move(joined);
    return lines;
}

}  // namespace

std::string slurm_topology(const Cabling& cabling, const HostNames& hosts) {
    const CablingGraph graph(cabling);
    std::map<const FabricSwitch*, std::vector<std::string>> groups;
    MergedSwitches merged;
    for (const auto& [host, wiring] : host_wirings(graph)) {
        if (!hosts.empty() && !hosts.contains(host)) continue;
        const FabricSwitch* first = wiring.usual.begin()->second;
        groups[first].push_back(host);
        for (const auto& [rail, leaf] : wiring.usual) merged.merge(first, leaf);
    }
    if (groups.empty()) return "";
    std::string text =
        "# For TopologyPlugin=topology/tree. Written by Assay.\n"
        "# Switches that serve the same hosts are listed as one, and each host is under the leaf of its first "
        "rail.\n";
    SlurmNames names;
    TreeTops tops;
    for (const auto& [leaf, members] : groups) {
        tops[leaf] = {names.add(leaf->name)};
        text += fmt::format("SwitchName={} Nodes={}\n", tops[leaf].front(), slurm_host_list(members));
    }
    std::map<int, std::vector<const SwitchLink*>> by_level;
    for (const SwitchLink& one : graph.switch_links()) by_level[std::max(one.upper->level, 2)].push_back(&one);
    // No host sees the links between Ethernet switches, and Slurm spreads a job only under a common switch.
    if (by_level.empty()) {
        by_level[2] = {};
        for (const auto& [leaf, members] : groups) merged.merge(groups.begin()->first, leaf);
    }
    for (const auto& [level, links] : by_level) {
        for (const SwitchLink* one : links) merged.merge(one->lower, one->upper);
        text += add_parents(tops, merged, level, names);
    }
    return text;
}

}  // namespace assay::report
