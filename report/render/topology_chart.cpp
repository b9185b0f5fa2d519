#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/chart.h"
#include "report/render/node_charts.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

struct Attached {
    std::string label;
    MaybeText address;
    std::optional<int> numa;
};

std::vector<Attached> attached_to(const Inventory& inventory) {
    std::vector<Attached> devices;
    devices.reserve(inventory.gpus.size());
    for (std::size_t i = 0; const Gpu& gpu : inventory.gpus)
        devices.push_back(
            {fmt::format("GPU {}, {}, {}", i++, gpu.address, gpu_model_name(gpu)), gpu.address, gpu.numa_node});
    for (const Nic& nic : inventory.nics) {
        const std::string rate =
            nic.bits_per_second ? fmt::format(", {:g} Gb/s", static_cast<double>(*nic.bits_per_second) / 1e9)
                                : "";
        devices.push_back({"NIC " + nic.name + rate, nic.address, nic.numa_node});
    }
    for (const RdmaPort& port : inventory.rdma_ports) devices.push_back({"RDMA " + port.name(), port.address});
    for (const Disk& disk : inventory.disks)
        devices.push_back({"Disk " + disk.name + (disk.bytes ? ", " + scaled_bytes(*disk.bytes) : ""),
                           disk.address, disk.numa_node});
    return devices;
}

Branch& branch_named(Branch& parent, const std::string& label) {
    const auto found = std::ranges::find(parent.branches, label, &Branch::label);
    return found != parent.branches.end() ? *found : parent.branches.emplace_back(Branch{label});
}

}  // namespace

// A tree for each NUMA node that has devices, and one for the rest.
std::vector<Chart> topology_charts(const Report& report) {
    const Inventory& inventory = report.inventory;
    std::map<int, Branch> nodes;
    for (const NumaNode& node : inventory.numa_nodes)
        nodes[node.id] = {fmt::format("NUMA {}: {}, CPUs {}", node.id, scaled_bytes(node.memory_bytes),
                                      node.cpus.empty() ? "none" : node.cpus)};
    Branch rest{report.node.name};
    for (const Attached& device : attached_to(inventory)) {
        const auto pci = std::ranges::find(inventory.pci, device.address.value_or(""), &PciDevice::address);
        const bool on_pci = pci != inventory.pci.end();
        const int numa = nodes.size() == 1 ? nodes.begin()->first
                                           : device.numa.value_or(on_pci ? pci->numa_node.value_or(-1) : -1);
        Branch& near = nodes.contains(numa) ? nodes[numa] : branch_named(rest, "NUMA node not known");
        (on_pci && pci->root_port ? branch_named(near, "PCIe root port " + *pci->root_port) : near)
            .branches.push_back({device.label});
    }
    std::vector<Chart> charts;
    for (const auto& [id, node] : nodes) {
        if (node.branches.empty()) {
            rest.branches.push_back(node);
        } else {
            charts.push_back(tree_chart("topology", fmt::format("NUMA node {}", id), node));
        }
    }
    if (!rest.branches.empty())
        charts.push_back(
            tree_chart("topology", charts.empty() ? "The machine" : "The rest of the machine", rest));
    return charts;
}

}  // namespace assay::report
