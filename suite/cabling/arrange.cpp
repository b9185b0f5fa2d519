#include <fmt/core.h>

#include <cstring>
#include <set>
#include <unordered_set>

#include "report/base/text.h"
#include "report/verdict/cabling/graph.h"
#include "suite/cabling/readers.h"

namespace assay::suite {
namespace {

// A device that was only seen from the other end of a link has no model.
template <class Device>
void drop_repeated_devices(std::vector<Device>& devices) {
    std::ranges::stable_partition(devices, [](const Device& one) { return !one.model.empty(); });
    std::unordered_set<std::string> seen;
    std::erase_if(devices, [&](const Device& one) { return !seen.insert(one.guid).second; });
}

void drop_repeated_links(std::vector<FabricLink>& links) {
    std::unordered_set<std::string> seen;
    std::erase_if(links, [&](const FabricLink& link) {
        const std::string one = link.a.guid + "/" + link.a.port, other = link.b.guid + "/" + link.b.port;
        return !seen.insert(std::min(one, other) + " " + std::max(one, other)).second;
    });
}

// A managed switch describes itself as "MF0;NAME:MODEL/U1", and a chip of a director as
// "MF0;NAME:MODEL/L01/U1". A name becomes part of findings' subjects, in which '/', '~' and '>' have a meaning.
std::string switch_name(std::string description) {
    if (description.starts_with("MF0;")) {
        const std::vector<std::string> parts = split(description.substr(4), ":/");
        if (parts.size() == 3) description = parts[0];
        if (parts.size() > 3) description = fmt::format("{}-{}-{}", parts[0], parts[2], parts[3]);
    }
    return join(split(printable(description), " /~>="), "-");
}

// Unmanaged switches all have their firmware's text, and hosts that were never set up share a name.
void name_devices(Cabling& cabling) {
    std::map<std::string, int> uses;
    for (FabricSwitch& one : cabling.switches) ++uses[one.name = switch_name(one.description)];
    for (FabricSwitch& one : cabling.switches) {
        if (one.name.empty() || uses.at(one.name) > 1) one.name = switch_name(one.guid);
    }
    std::map<std::pair<std::string, std::string>, int> owners;
    std::set<std::string> ambiguous;
    for (const FabricAdapter& one : cabling.adapters) {
        if (++owners[{one.host, one.device}] > 1 && !one.device.empty()) ambiguous.insert(one.host);
    }
    for (FabricAdapter& one : cabling.adapters) {
        if (ambiguous.contains(one.host)) one.host.clear();
        one.name =
            one.host.empty() ? join(split(one.description, " "), " ") : trim(one.host + " " + one.device);
    }
}

class SwitchLevels {
public:
    explicit SwitchLevels(Cabling& cabling) {
        for (FabricSwitch& one : cabling.switches) nodes_[one.guid].one = &one;
        std::unordered_set<std::string> hosts;
        for (const FabricAdapter& one : cabling.adapters) {
            if (one.kind == AdapterKind::host) hosts.insert(one.guid);
        }
        for (const FabricLink& link : cabling.links) {
            for (const auto& [near, far] : {std::pair{&link.a, &link.b}, {&link.b, &link.a}}) {
                const auto node = nodes_.find(near->guid), other = nodes_.find(far->guid);
                if (node == nodes_.end()) continue;
                node->second.hosts += hosts.count(far->guid);
                if (other != nodes_.end() && other != node) node->second.neighbours.insert(&other->second);
            }
        }
    }

    void assign() {
        std::vector<SwitchNode*> leaves;
        for (auto& [guid, node] : nodes_) {
            if (is_leaf(node)) leaves.push_back(&node);
        }
        count_from(leaves);
        const std::vector<SwitchNode*> with_hosts = leaves;
        for (auto& [guid, node] : nodes_) {
            if (is_empty_leaf(node, with_hosts)) leaves.push_back(&node);
        }
        count_from(leaves);
    }

private:
    struct SwitchNode {
        FabricSwitch* one = nullptr;
        std::size_t hosts = 0;
        std::set<SwitchNode*> neighbours;
    };

    // A spine can have a few hosts of its own, such as the subnet manager's.
    static bool is_leaf(const SwitchNode& node) {
        const auto fuller = std::ranges::count_if(
            node.neighbours, [&](const SwitchNode* other) { return other->hosts > 2 * node.hosts; });
        return node.hosts > 0 && (fuller < 2 || 2 * fuller <= std::ssize(node.neighbours));
    }

    // A leaf whose hosts are all off is as far from the hosts as a core switch. But it hangs on the spines of
    // one pod, and a core switch joins several.
    static bool is_empty_leaf(const SwitchNode& node, const std::vector<SwitchNode*>& leaves) {
        return node.one->level == 3 && std::ranges::any_of(leaves, [&](const SwitchNode* leaf) {
                   const auto shared = std::ranges::count_if(
                       node.neighbours, [&](SwitchNode* other) { return leaf->neighbours.contains(other); });
                   return 4 * shared >= 3 * std::ssize(node.neighbours) &&
                          2 * shared > std::ssize(leaf->neighbours);
               });
    }

    void count_from(std::vector<SwitchNode*> reached) {
        for (auto& [guid, node] : nodes_) node.one->level = 0;
        for (SwitchNode* leaf : reached) leaf->one->level = 1;
        for (std::size_t next = 0; next < reached.size(); ++next) {
            for (SwitchNode* other : reached[next]->neighbours) {
                if (other->one->level != 0) continue;
                other->one->level = reached[next]->one->level + 1;
                reached.push_back(other);
            }
        }
    }

    std::map<std::string, SwitchNode> nodes_;
};

bool comes_before(const std::string& one, const std::string& other) {
    return strverscmp(one.c_str(), other.c_str()) < 0;
}

void sort_devices(Cabling& cabling) {
    std::ranges::sort(cabling.switches, [](const FabricSwitch& a, const FabricSwitch& b) {
        return a.level != b.level ? a.level < b.level : comes_before(a.name, b.name);
    });
    std::ranges::sort(cabling.adapters, [](const FabricAdapter& a, const FabricAdapter& b) {
        return a.name != b.name ? comes_before(a.name, b.name) : a.guid < b.guid;
    });
}

// Adapters come before switches, and those are sorted by level.
void name_and_sort_links(Cabling& cabling) {
    std::unordered_map<std::string, std::pair<std::size_t, const std::string*>> devices;
    for (const FabricAdapter& one : cabling.adapters)
        devices.emplace(one.guid, std::pair{devices.size(), &one.name});
    for (const FabricSwitch& one : cabling.switches)
        devices.emplace(one.guid, std::pair{devices.size(), &one.name});
    const auto place = [&](const CableEnd& end) { return devices.at(end.guid).first; };
    for (CableEnd& end : cabling.unconnected) end.name = *devices.at(end.guid).second;
    for (FabricLink& link : cabling.links) {
        if (place(link.b) < place(link.a)) std::swap(link.a, link.b);
        for (CableEnd* end : {&link.a, &link.b}) end->name = *devices.at(end->guid).second;
    }
    std::ranges::stable_sort(cabling.links, [&](const FabricLink& one, const FabricLink& other) {
        return one.a.guid != other.a.guid ? place(one.a) < place(other.a)
                                          : comes_before(one.a.port, other.a.port);
    });
}

}  // namespace

void arrange_fabric(Cabling& cabling) {
    drop_repeated_devices(cabling.switches);
    drop_repeated_devices(cabling.adapters);
    drop_repeated_links(cabling.links);
    name_devices(cabling);
    SwitchLevels(cabling).assign();
    sort_devices(cabling);
    name_and_sort_links(cabling);
}

}  // namespace assay::suite
