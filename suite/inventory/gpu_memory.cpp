// Where a CPU can address a GPU's memory, the kernel shows that memory as NUMA nodes. It is not the host's: no
// probe of the CPUs may use it, and no order for the host's memory may count it.
#include <fmt/core.h>

#include <set>

#include "suite/inventory/parts.h"

namespace assay::suite {

std::vector<NumaNode> gpu_numa_nodes(const Root& root) {
    std::set<int> named;
    const fs::path driver = "proc/driver/nvidia/gpus";
    for (const std::string& gpu : root.list(driver)) {
        if (const auto id = parse_number<int>(root.field(driver / gpu / "numa_status", "Node").value_or("")))
            named.insert(*id);
    }
    // Grace has no other memory without CPUs. Each of its GPUs has seven more nodes, for MIG slices.
    const bool takes_all = is_grace(root);
    std::vector<NumaNode> nodes;
    const fs::path top = "sys/devices/system/node";
    for (const std::string& name : root.numbered(top, "node")) {
        const int id = parse_number<int>(name.substr(4)).value_or(0);
        if (!named.contains(id) && (!takes_all || root.text(top / name / "cpulist"))) continue;
        const auto bytes = root.kilobyte_field(top / name / "meminfo", fmt::format("Node {} MemTotal", id));
        nodes.push_back({.id = id, .memory_bytes = bytes.value_or(0)});
    }
    return nodes;
}

void separate_gpu_memory(const Root& root, Inventory& inventory) {
    inventory.gpu_numa_nodes = gpu_numa_nodes(root);
    std::erase_if(inventory.numa_nodes, [&](const NumaNode& node) {
        const bool is_gpus = std::ranges::count(inventory.gpu_numa_nodes, node.id, &NumaNode::id) > 0;
        if (is_gpus) inventory.memory_bytes -= node.memory_bytes;
        return is_gpus;
    });
}

std::optional<std::int64_t> free_host_memory(const Root& root, const std::vector<NumaNode>& gpu_nodes) {
    std::optional<std::int64_t> bytes = root.kilobyte_field("proc/meminfo", "MemAvailable");
    for (const NumaNode& node : gpu_nodes) {
        const auto free = root.kilobyte_field(fmt::format("sys/devices/system/node/node{}/meminfo", node.id),
                                              fmt::format("Node {} MemFree", node.id));
        if (bytes) *bytes -= free.value_or(0);
    }
    return bytes;
}

}  // namespace assay::suite
