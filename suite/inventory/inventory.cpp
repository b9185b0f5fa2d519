#include "suite/inventory/inventory.h"

#include <sched.h>

#include <cmath>

#include "report/base/error.h"
#include "suite/inventory/parts.h"
#include "suite/inventory/rails.h"
#include "suite/inventory/topology.h"
#include "tuning/host/limits.h"

namespace assay::suite {
namespace {

Root root_of(const Source& source) {
    if (source.root.empty()) return Root();
    Root root(source.root);
    if (root.exists("sys") || root.exists("proc")) return root;
    // An unpacked snapshot has one folder at its top.
    const auto entries = root.list("");
    if (entries.size() == 1 && root.exists(entries[0] + "/sys")) return Root(source.root / entries[0]);
    throw InputError("{}: has no sys/ folder. Name the folder that a snapshot was unpacked into.",
                     source.root.string());
}

// Threads beyond the quota would only be throttled, in bursts that no sample could average.
void obey_quota(Resources& resources, double quota) {
    if (quota >= static_cast<double>(resources.cpus.size())) return;
    resources.cpu_quota = quota;
    const auto count = static_cast<std::size_t>(std::max(1.0, std::floor(quota)));
    std::vector<Cpu> chosen = one_per_core(resources.cpus);
    // From where the scheduler put us, so that two containers on one host do not pick the same cores.
    const auto here = std::ranges::find(resources.cpus, sched_getcpu(), &Cpu::id);
    if (here != resources.cpus.end())
        std::rotate(chosen.begin(), std::ranges::find(chosen, here->core, &Cpu::core), chosen.end());
    for (const Cpu& cpu : resources.cpus) {
        if (std::ranges::count(chosen, cpu.id, &Cpu::id) == 0) chosen.push_back(cpu);
    }
    chosen.resize(count);
    resources.cpus = chosen;
}

}  // namespace

Machine read_machine(const Source& source) {
    Machine machine;
    Inventory& inventory = machine.inventory;
    if (!source.topology.empty()) {
        const Topology topology = Topology::from_xml(source.topology);
        topology.describe(inventory);
        describe_from_xml(topology, machine);
        find_rails(nullptr, machine);
    } else {
        const Root root = root_of(source);
        if (const auto topology = Topology::from_root(root)) topology->describe(inventory);
        describe_system(root, machine);
        describe_devices(root, inventory);
        describe_arm(root, machine);
        separate_gpu_memory(root, inventory);
        describe_instance(root, machine.node.platform);
        find_rails(&root, machine);
    }
    inventory.gpus = gpus_among(inventory.pci);
    if (source.topology.empty()) describe_amd_gpus(root_of(source), inventory.gpus);
    describe_equipment(machine);
    return machine;
}

Resources read_resources(const Source& source) {
    if (!source.topology.empty()) return Topology::from_xml(source.topology).resources();
    const Root root = root_of(source);
    const auto topology = Topology::from_root(root);
    if (!topology)
        throw InputError("{}: describes no CPUs. Use a complete snapshot, with /sys mounted.",
                         (root / "sys").string());
    const std::vector<NumaNode> of_gpus = gpu_numa_nodes(root);
    Resources resources = topology->resources(of_gpus);
    if (root.is_live()) {
        const Limits limits = read_limits(root);
        resources.memory_bytes = limits.memory_bytes.value_or(resources.memory_bytes);
        if (const auto free = of_gpus.empty() ? std::nullopt : free_host_memory(root, of_gpus); free > 0)
            resources.memory_bytes = std::min(resources.memory_bytes, free.value_or(0));
        if (limits.cpus) obey_quota(resources, *limits.cpus);
        topology->size_caches(resources);
        resources.emulated = hypervisor_from_cpuid() == "tcg" || is_emulated_arm(root);
    }
    return resources;
}

}  // namespace assay::suite
