#include "report/verdict/fleet/drift.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

std::map<std::string, std::string> versions_of(const Report& report) {
    const Inventory& inventory = report.inventory;
    std::map<std::string, std::set<std::string>> found;
    const auto note = [&](const std::string& trait, const MaybeText& value) {
        if (value) found[trait].insert(*value);
    };
    note("BIOS version", inventory.bios.version);
    note("microcode", inventory.cpu.microcode);
    note("kernel", inventory.kernel.release);
    note("SMT setting", inventory.cpu.smt);
    note("IOMMU setting", inventory.iommu.enabled ? "on" : "off");
    note("number of NUMA nodes", std::to_string(inventory.numa_nodes.size()));
    note("plan", report.run.plan);
    for (const Gpu& gpu : inventory.gpus) {
        note("VBIOS", gpu.vbios);
        note("GPU driver", gpu.driver_version);
    }
    for (const Nic& nic : inventory.nics) note(nic.driver.value_or("NIC") + " firmware", nic.firmware);
    for (const RdmaPort& port : inventory.rdma_ports) note("RDMA firmware", port.firmware);
    for (const Disk& disk : inventory.disks) {
        if (disk.removable != true) note("set of disk models", disk.model);
        note(disk.model.value_or("disk") + " firmware", disk.firmware);
    }
    std::map<std::string, std::string> versions;
    for (const auto& [trait, values] : found) versions[trait] = join({values.begin(), values.end()}, " and ");
    return versions;
}

std::map<std::string, std::int64_t> counts_of(const Inventory& inventory) {
    return {
        {"cores", inventory.cpu.cores},
        {"MiB of memory", inventory.memory_bytes / mib},
        {"GPUs", std::ssize(inventory.gpus)},
        {"NICs", std::ranges::count_if(inventory.nics, [](const Nic& nic) { return nic.address.has_value(); })},
        {"RDMA ports with a link",
         std::ranges::count_if(inventory.rdma_ports, [](const RdmaPort& port) { return port.has_link(); })},
        {"disks",
         std::ranges::count_if(inventory.disks, [](const Disk& disk) { return disk.removable != true; })}};
}

// A tie goes to the greater value.
template <class Value>
auto most_common(const std::map<Value, std::vector<std::size_t>>& holders) {
    return std::max_element(holders.rbegin(), holders.rend(),
                            [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
}

}  // namespace

void Drift::add(const std::string& kind, const std::string& node, const Report& report) {
    NodeTraits& traits = nodes_[node] = {.kind = kind,
                                         .cpu = report.inventory.cpu.model,
                                         .has_gpus = !report.inventory.gpus.empty(),
                                         .has_class = report.run.labels.contains(class_label),
                                         .burn_seconds = report.burn_in ? report.burn_in->planned_seconds : 0,
                                         .versions = versions_of(report),
                                         .counts = counts_of(report.inventory),
                                         .probes = {report.run.required.begin(), report.run.required.end()}};
    if (!gpu_scope(report)) traits.probes.insert("a test of all its GPUs");
}

std::map<std::string, Drift::Kind> Drift::by_kind() const {
    std::map<std::string, Kind> kinds;
    for (const auto& [node, traits] : nodes_) {
        Kind& peers = kinds[traits.kind];
        const std::size_t place = peers.nodes.size();
        peers.nodes.push_back(node);
        peers.cpu = traits.cpu;
        peers.has_gpus = traits.has_gpus;
        peers.has_class = traits.has_class;
        for (const auto& [trait, value] : traits.versions) peers.versions[trait][value].push_back(place);
        for (const auto& [trait, count] : traits.counts) peers.counts[trait][count].push_back(place);
        for (const std::string& probe : traits.probes) peers.probes[probe].push_back(place);
        peers.burn_seconds.push_back(traits.burn_seconds);
    }
    return kinds;
}

void Drift::find_in(const Kind& kind, FindingsByNode& findings) {
    const auto add = [&](const std::vector<std::size_t>& places, Finding finding) {
        finding.source = FindingSource::siblings;
        for (const std::size_t place : places) findings[kind.nodes[place]].push_back(finding);
    };
    for (const auto& [trait, holders] : kind.versions) {
        const auto usual = most_common(holders);
        for (const auto& [value, places] : holders) {
            if (value == usual->first) continue;
            add(places, {"drift", Severity::warning, whole_node,
                         fmt::format("Its {} is {}, compared with {} on {}", trait, value, usual->first,
                                     counted(usual->second.size(), "identical node")),
                         "Configure it like the other nodes."});
        }
    }
    for (const auto& [trait, holders] : kind.counts) {
        const auto usual = most_common(holders);
        for (const auto& [count, places] : holders) {
            // Firmware reserves slightly different amounts of memory on each node, so 1% is allowed.
            if (std::abs(count - usual->first) * 200 <= (trait.starts_with("MiB") ? 2 * usual->first : 0))
                continue;
            add(places,
                {"inventory-drift", count < usual->first ? Severity::incomplete : Severity::warning, whole_node,
                 fmt::format("It has {} {}, compared with {} on {}", count, trait, usual->first,
                             counted(usual->second.size(), "identical node")),
                 "Find the part that differs. If the node was ordered this way, give it its own class. To "
                 "reject nodes that lack a part, use --expect."});
        }
    }
}

void Drift::find_narrower(const Kind& kind, FindingsByNode& findings) {
    std::map<std::size_t, std::vector<std::string>> lacking;
    for (const auto& [probe, places] : kind.probes) {
        if (2 * places.size() < kind.nodes.size()) continue;
        for (std::size_t place = 0; place < kind.nodes.size(); ++place) {
            if (!std::ranges::binary_search(places, place)) lacking[place].push_back(probe);
        }
    }
    const double usual_burn = quantile(kind.burn_seconds, 0.5);
    for (std::size_t place = 0; place < kind.nodes.size(); ++place) {
        if (kind.burn_seconds[place] < usual_burn) lacking[place].emplace_back("a burn-in of the same length");
    }
    for (const auto& [place, probes] : lacking) {
        findings[kind.nodes[place]].push_back(
            {"narrower", Severity::incomplete, whole_node,
             "This node skipped tests that at least half of the identical nodes ran: " + some_of(probes),
             "Run it again with the same plan as the other nodes.", FindingSource::siblings});
    }
}

void Drift::find(FindingsByNode& findings) const {
    const std::map<std::string, Kind> kinds = by_kind();
    for (const auto& [name, kind] : kinds) {
        find_in(kind, findings);
        find_narrower(kind, findings);
        // A dead baseboard hides all its GPUs, so its node would look like a different kind of node.
        bool lost_gpus = false;
        for (const auto& [other_name, other] : kinds)
            lost_gpus = lost_gpus ||
                        (other.has_gpus && other.cpu == kind.cpu && other.nodes.size() >= kind.nodes.size());
        for (const std::string& node : kind.nodes) {
            if (!lost_gpus || kind.has_gpus || kind.has_class) break;
            findings[node].push_back({"inventory-drift", Severity::incomplete, whole_node,
                                      "It has no GPU, but other nodes with the same CPU have GPUs",
                                      "Find its GPUs. If the node was ordered this way, give it its own class.",
                                      FindingSource::siblings});
        }
        if (kind.nodes.size() > 1 || kinds.size() == 1) continue;
        // If all the other nodes are identical, this one is probably not what was ordered.
        const bool is_odd =
            !kind.has_class && kinds.size() == 2 && std::ranges::any_of(kinds, [](const auto& other) {
                return other.second.nodes.size() >= fewest_identical_nodes;
            });
        findings[kind.nodes[0]].push_back(
            {"no-like-nodes", is_odd ? Severity::incomplete : Severity::warning, whole_node,
             "No other node has the same configuration: " + name,
             "Check that it is what was ordered. If it is, give it its own class.", FindingSource::siblings});
    }
}

}  // namespace assay::report
