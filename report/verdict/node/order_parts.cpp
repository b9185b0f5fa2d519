#include "report/verdict/node/order_parts.h"

#include <fmt/core.h>

#include <cmath>

#include "report/verdict/node/comparison.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

template <class T>
void note_fact(PartFacts& part, const char* name, const std::optional<T>& fact) {
    if (fact) part.facts[name] = *fact;
}

void note_slot(const Report& report, const MaybeText& address, PartFacts& part) {
    for (const PcieHop& hop : report.health.hops) {
        // Of all the links that serve it, the last is its own.
        if (!is_bare_metal(report) || std::ranges::count(hop.serves, address) == 0) continue;
        if (hop.address.substr(0, hop.address.rfind('.')) != address->substr(0, address->rfind('.'))) continue;
        // A GPU slows its own link when it is idle, and has a rule for its link under load.
        const bool idles = std::ranges::count(report.inventory.gpus, *address, &Gpu::address) > 0;
        part.facts["pcie-generation"] =
            pcie_generation(idles ? std::min(hop.device_speed, hop.port_speed) : hop.speed);
        part.facts["pcie-width"] = hop.width;
    }
}

PartFacts node_facts(const Report& report) {
    const Platform& platform = report.node.platform;
    PartFacts node{whole_node};
    if (platform.kind != PlatformKind::unknown) node.facts["platform"] = std::string(name_of(platform.kind));
    note_fact(node, "vendor", platform.vendor);
    note_fact(node, "product", platform.product);
    note_fact(node, "provider", platform.provider);
    note_fact(node, "instance-type", platform.instance_type);
    note_fact(node, "firmware", report.inventory.bios.version);
    return node;
}

PartFacts cpu_facts(const Processor& cpu) {
    PartFacts part{whole_node};
    note_fact(part, "model", cpu.model);
    note_fact(part, "architecture", cpu.architecture);
    note_fact(part, "microcode", cpu.microcode);
    if (cpu.threads == 0) return part;
    part.facts.insert({{"packages", cpu.packages}, {"cores", cpu.cores}});
    // Where the kernel has switched SMT off, the CPU has more threads than are online.
    if (cpu.smt != "off" && cpu.smt != "forceoff") part.facts["threads"] = cpu.threads;
    return part;
}

PartFacts memory_facts(const Report& report) {
    PartFacts part{whole_node};
    if (report.inventory.memory_bytes > 0) {
        part.facts = {{"size", report.inventory.memory_bytes},
                      {"numa-nodes", std::ssize(report.inventory.numa_nodes)}};
    }
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    if (modules.empty() || !is_bare_metal(report)) return part;
    part.facts["modules"] = std::ssize(modules);
    note_fact(part, "speed", std::ranges::min(modules, {}, &MemoryModule::megatransfers).megatransfers);
    return part;
}

PartFacts software_facts(const Report& report) {
    PartFacts part{whole_node};
    note_fact(part, "kernel", report.inventory.kernel.release);
    for (const Gpu& gpu : report.inventory.gpus) {
        note_fact(part, "driver", gpu.driver_version);
        note_fact(part, "cuda", gpu.cuda_version);
    }
    constexpr std::string_view nccl = "NCCL ";
    for (const Measurement& m : report.measurements) {
        // A result of several hosts names the first host's library.
        if (m.subject != whole_node || !m.details.contains("library")) continue;
        if (const std::string library = to_text(m.details.at("library")); library.starts_with(nccl))
            part.facts["nccl"] = library.substr(nccl.size());
    }
    return part;
}

void note_gpu_health(const Report& report, const GpuHealth& health, PartFacts& part) {
    if (health.ecc) part.facts["ecc"] = *health.ecc ? 1 : 0;
    if (!health.nvlinks.empty() || (report.run.imported.empty() && health.unread.empty()))
        part.facts["nvlinks"] = std::ranges::count(health.nvlinks, true, &NvLink::up);
}

std::vector<PartFacts> gpu_facts(const Report& report) {
    std::vector<PartFacts> parts;
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.left_out) continue;
        PartFacts& part = parts.emplace_back(PartFacts{gpu.uuid.value_or(gpu.address)});
        note_fact(part, "model", gpu.slice ? gpu.slice->model : gpu.model);
        note_fact(part, "memory", gpu.slice ? gpu.slice->memory_bytes : gpu.memory_bytes);
        note_fact(part, "firmware", gpu.vbios);
        note_fact(part, "power-limit", gpu.power_limit_watts);
        if (gpu.health) note_gpu_health(report, *gpu.health, part);
        note_slot(report, gpu.address, part);
    }
    return parts;
}

std::vector<PartFacts> nic_facts(const Report& report) {
    std::vector<PartFacts> parts;
    for (const Nic& nic : report.inventory.nics) {
        if (!nic.driver && !nic.address) continue;  // A bridge, a bond or a tunnel.
        PartFacts& part = parts.emplace_back(PartFacts{nic.name});
        note_fact(part, "driver", nic.driver);
        note_fact(part, "rate", nic.bits_per_second);
        note_fact(part, "firmware", nic.firmware);
        note_slot(report, nic.address, part);
    }
    return parts;
}

std::vector<PartFacts> port_facts(const Report& report) {
    std::vector<PartFacts> parts;
    // An order's count is filled from the rails first, and never from the ports that lead only to NVSwitches.
    std::vector<RdmaPort> ports = report.inventory.rdma_ports;
    std::ranges::stable_sort(ports, {}, [](const RdmaPort& port) { return port.left_out.has_value(); });
    for (const RdmaPort& port : ports) {
        if (port.left_out == NoRail::nvswitch_management) continue;
        PartFacts& part = parts.emplace_back(PartFacts{.subject = port.name(), .has_link = port.has_link()});
        note_fact(part, "link-layer", port.link_layer);
        if (part.has_link) note_fact(part, "rate", port.bits_per_second);
        note_fact(part, "firmware", port.firmware);
        note_slot(report, port.address, part);
    }
    return parts;
}

std::vector<PartFacts> disk_facts(const Report& report) {
    std::vector<PartFacts> parts;
    for (const Disk& disk : report.inventory.disks) {
        if (disk.removable.value_or(false)) continue;
        PartFacts& part = parts.emplace_back(PartFacts{disk_subject(disk, report.inventory)});
        note_fact(part, "model", disk.model);
        note_fact(part, "size", disk.bytes);
        note_fact(part, "firmware", disk.firmware);
        note_fact(part, "attachment", disk.attachment);
        note_slot(report, disk.address, part);
    }
    return parts;
}

}  // namespace

const std::vector<PartProperty>& part_properties() {
    using enum Match;
    // clang-format off
    static const std::vector<PartProperty> table{
        {"node", "platform", text}, {"node", "vendor", words}, {"node", "product", words}, {"node", "provider", text},
        {"node", "instance-type", text}, {"node", "firmware", version},
        {"cpu", "model", words}, {"cpu", "packages", at_least}, {"cpu", "cores", at_least},
        {"cpu", "threads", at_least}, {"cpu", "microcode", hex_version}, {"cpu", "architecture", text},
        {"memory", "size", memory}, {"memory", "modules", at_least}, {"memory", "speed", transfers},
        {"memory", "numa-nodes", exactly},
        {"gpus", "model", gpu_model}, {"gpus", "memory", memory}, {"gpus", "firmware", hex_version},
        {"gpus", "power-limit", watts}, {"gpus", "ecc", flag}, {"gpus", "nvlinks", at_least},
        {"gpus", "pcie-generation", at_least}, {"gpus", "pcie-width", at_least},
        {"nics", "driver", text}, {"nics", "rate", bit_rate}, {"nics", "firmware", version},
        {"nics", "pcie-generation", at_least}, {"nics", "pcie-width", at_least},
        {"rdma-ports", "link-layer", text}, {"rdma-ports", "rate", bit_rate}, {"rdma-ports", "firmware", version},
        {"rdma-ports", "pcie-generation", at_least}, {"rdma-ports", "pcie-width", at_least},
        {"disks", "model", words}, {"disks", "size", capacity}, {"disks", "firmware", version},
        {"disks", "pcie-generation", at_least}, {"disks", "pcie-width", at_least}, {"disks", "attachment", text},
        {"software", "driver", release}, {"software", "cuda", release}, {"software", "nccl", release},
        {"software", "kernel", release},
    };
    // clang-format on
    return table;
}

const PartProperty* find_property(const std::string& kind, const std::string& name) {
    for (const PartProperty& property : part_properties()) {
        if (kind == property.kind && name == property.name) return &property;
    }
    return nullptr;
}

bool is_countable(const std::string& kind) { return kind.ends_with('s'); }

std::vector<PartFacts> parts_of_kind(const Report& report, const std::string& kind) {
    if (kind == "node") return {node_facts(report)};
    if (kind == "cpu") return {cpu_facts(report.inventory.cpu)};
    if (kind == "memory") return {memory_facts(report)};
    if (kind == "software") return {software_facts(report)};
    if (kind == "gpus") return gpu_facts(report);
    if (kind == "nics") return nic_facts(report);
    if (kind == "rdma-ports") return port_facts(report);
    return kind == "disks" ? disk_facts(report) : std::vector<PartFacts>();
}

std::string spelled_fact(Match match, const Scalar& fact) {
    const double number = number_in({{"", fact}}, "").value_or(0);
    switch (match) {
        case Match::memory: return fmt::format("{:.1f} GiB", std::floor(number / gib * 10) / 10);
        case Match::capacity: return fmt::format("{:g} GB", std::floor(number / 1e8) / 10);
        case Match::bit_rate: return spelled_bit_rate(number);
        case Match::transfers: return to_text(fact) + " MT/s";
        case Match::watts: return fmt::format("{:.0f} W", number);
        case Match::flag: return number > 0 ? "true" : "false";
        default: return to_text(fact);
    }
}

}  // namespace assay::report
