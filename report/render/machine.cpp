#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/render.h"
#include "report/render/sections.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

template <class T>
std::string cell(const std::optional<T>& value) {
    return value ? fmt::format("{}", *value) : "-";
}

std::string link_rate(const std::optional<std::int64_t>& bits) {
    return bits ? fmt::format("{} Gb/s", static_cast<double>(*bits) / 1e9) : "-";
}

std::string known_parts(std::initializer_list<MaybeText> parts) {
    std::vector<std::string> known;
    for (const MaybeText& part : parts) {
        if (part) known.push_back(*part);
    }
    return known.empty() ? "-" : join(known, ", ");
}

std::string describe_instance(const Instance& instance) {
    return known_parts({instance.id, instance.zone, instance.spot == true ? MaybeText("spot") : std::nullopt});
}

Table system_table(const Machine& machine) {
    const Inventory& inventory = machine.inventory;
    const Processor& cpu = inventory.cpu;
    const Platform& platform = machine.node.platform;
    std::vector<std::string> caches;
    caches.reserve(cpu.caches.size());
    for (const Cache& cache : cpu.caches) {
        caches.push_back(fmt::format("{} {} x {}", cache.level, cache.count, scaled_bytes(cache.bytes)));
    }
    return {"Machine",
            {},
            {{"Name", machine.node.name},
             {"Id", machine.node.id},
             {"Platform", describe_platform(platform)},
             {"Instance", describe_instance(platform.instance.value_or(Instance{}))},
             {"Product", known_parts({platform.vendor, platform.product, platform.serial})},
             {"CPU", cell(cpu.model)},
             {"Layout", describe_cpus(cpu)},
             {"SMT", cell(cpu.smt)},
             {"Microcode", cell(cpu.microcode)},
             {"Caches", join(caches, ", ")},
             {"Memory", scaled_bytes(inventory.memory_bytes)},
             {"Kernel", cell(inventory.kernel.release)},
             {"Page size", inventory.kernel.page_bytes ? scaled_bytes(*inventory.kernel.page_bytes) : "-"},
             {"BIOS", known_parts({inventory.bios.vendor, inventory.bios.version, inventory.bios.date})},
             {"IOMMU", inventory.iommu.enabled ? known_parts({"on", inventory.iommu.mode}) : "none seen"},
             {"Fabrics", inventory.fabrics.empty() ? "-" : join(inventory.fabrics, ", ")},
             {"PCI devices", std::to_string(inventory.pci.size())}}};
}

}  // namespace

std::string describe_platform(const Platform& platform) {
    return known_parts(
        {std::string(name_of(platform.kind)), platform.hypervisor, platform.provider, platform.instance_type});
}

std::string describe_cpus(const Processor& cpu) {
    const auto count = [](int number, const char* noun) {
        return counted(static_cast<std::size_t>(number), noun);
    };
    return join({count(cpu.packages, "package"), count(cpu.cores, "core"), count(cpu.threads, "thread")}, ", ");
}

std::vector<Table> machine_tables(const Machine& machine) {
    const Inventory& inventory = machine.inventory;
    Table numa{"NUMA nodes", {"Node", "CPUs", "Memory"}, {}};
    for (const NumaNode& n : inventory.numa_nodes) {
        numa.rows.push_back(
            {std::to_string(n.id), n.cpus.empty() ? "none" : n.cpus, scaled_bytes(n.memory_bytes)});
    }
    for (const NumaNode& n : inventory.gpu_numa_nodes) {
        if (n.memory_bytes > 0)
            numa.rows.push_back({std::to_string(n.id), "none: a GPU's", scaled_bytes(n.memory_bytes)});
    }
    Table gpus{"GPUs", {"Address", "Vendor", "Model", "Driver", "NUMA", "Serial", "VBIOS", "UUID"}, {}};
    for (const Gpu& g : inventory.gpus) {
        gpus.rows.push_back({g.address, g.vendor, gpu_model_name(g), known_parts({g.driver, g.driver_version}),
                             cell(g.numa_node), cell(g.serial), cell(g.vbios), cell(g.uuid)});
    }
    Table nics{
        "NICs", {"Name", "Address", "Driver", "Firmware", "Rate", "State", "Kind", "SR-IOV", "NUMA"}, {}};
    for (const Nic& n : inventory.nics) {
        nics.rows.push_back({n.name, cell(n.address), cell(n.driver), cell(n.firmware),
                             link_rate(n.bits_per_second), cell(n.state), cell(n.kind), cell(n.sriov_role),
                             cell(n.numa_node)});
    }
    Table rdma{
        "RDMA ports", {"Device", "Port", "Address", "Link", "Rate", "State", "Firmware", "Left out"}, {}};
    for (const RdmaPort& p : inventory.rdma_ports) {
        rdma.rows.push_back({p.device, std::to_string(p.port), cell(p.address), cell(p.link_layer),
                             link_rate(p.bits_per_second), cell(p.state), cell(p.firmware),
                             p.left_out ? std::string(name_of(*p.left_out)) : "-"});
    }
    Table disks{"Disks", {"Name", "Serial", "Model", "Size", "Attached", "Firmware", "Address", "NUMA"}, {}};
    for (const Disk& d : inventory.disks) {
        disks.rows.push_back({d.name, cell(d.serial), cell(d.model), d.bytes ? scaled_bytes(*d.bytes) : "-",
                              cell(d.attachment), cell(d.firmware), cell(d.address), cell(d.numa_node)});
    }
    Table untestable{"Accelerators that Assay cannot test", {"Address", "Kind", "PCI id"}, {}};
    for (const Untestable& u : inventory.untestable) untestable.rows.push_back({u.address, u.kind, u.pci_id});
    Table mounts{"File systems", {"Mounted at", "Type", "Source", "Access"}, {}};
    for (const FileSystem& f : inventory.file_systems) {
        mounts.rows.push_back({f.mount_point, f.type, f.source, f.read_only ? "read-only" : "writable"});
    }
    return {system_table(machine), numa, gpus, untestable, nics, rdma, disks, mounts};
}

std::string render_machine(const Machine& machine) {
    std::string text;
    for (const Table& table : machine_tables(machine)) text += as_text(table, terminal_columns);
    return text;
}

}  // namespace assay::report
