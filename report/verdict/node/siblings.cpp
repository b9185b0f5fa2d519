// Compares each part with the identical parts in the same node.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// Parts with the same key are peers. Nothing for a result that cannot have peers.
using PeerKey = MaybeText (*)(const Report&, const Measurement&);

MaybeText core_peer_key(const Report& /*report*/, const Measurement& m) {
    return Subject(m.subject).is(SubjectKind::core) ? MaybeText(to_text(m.details)) : std::nullopt;
}

// "0-3,8" has five.
int cpus_in_list(const std::string& list) {
    int count = 0;
    for (const std::string& range : split(list, ",")) {
        const auto dash = range.find('-');
        count += 1 + parse_number<int>(range.substr(dash + 1)).value_or(0) -
                 parse_number<int>(range.substr(0, dash)).value_or(0);
    }
    return count;
}

// Only a node's own memory, and only where all its CPUs took part.
MaybeText numa_peer_key(const Report& report, const Measurement& m) {
    const auto from = number_in(m.params, "from");
    if (from != number_in(m.params, "to") || report.run.threads_used < report.run.threads_online)
        return std::nullopt;
    for (const NumaNode& node : report.inventory.numa_nodes) {
        if (from == node.id) return std::to_string(cpus_in_list(node.cpus));
    }
    return std::nullopt;
}

MaybeText gpu_peer_key(const Report& report, const Measurement& m) {
    const Gpu* gpu = find_gpu(report, m.subject);
    if (gpu == nullptr || gpu->mig.value_or(false) || gpu->virtualization == "vgpu") return std::nullopt;
    return join({gpu->device_id, gpu->model.value_or(""), to_text(m.params)}, " ");
}

// In a mesh, pairs differ in their count of links.
MaybeText pair_peer_key(const Report& report, const Measurement& m) {
    const auto links = nvlinks_between(report, m.subject);
    return links ? MaybeText(std::to_string(*links)) : std::nullopt;
}

MaybeText rail_peer_key(const Report& /*report*/, const Measurement& m) { return to_text(m.params); }

MaybeText clique_peer_key(const Report& /*report*/, const Measurement& m) {
    if (!Subject(m.subject).is(SubjectKind::clique) || !m.headline) return std::nullopt;
    return fmt::format("{}", number_in(m.details, "ranks").value_or(0));
}

std::string slot_of(const Report& report, const Measurement& m) {
    return pcie_rate(report, m.subject).value_or(PcieRate{}).link;
}

MaybeText gpu_slot_peer_key(const Report& report, const Measurement& m) {
    const MaybeText key = gpu_peer_key(report, m);
    return key ? *key + slot_of(report, m) : key;
}

std::string port_model(const Report& report, const RdmaPort& port) {
    const PciDevice* device = find_pci(report, port.address);
    return port.link_layer.value_or("") + (device != nullptr ? device->device_id : "");
}

MaybeText port_peer_key(const Report& report, const Measurement& m) {
    const RdmaPort* port = find_port(report, m.subject);
    if (port == nullptr || !port->address || number_in(m.params, "bytes") < 64 * kib) return std::nullopt;
    const std::string hosts = m.subject.substr(0, m.subject.size() - port->name().size());
    return fmt::format("{} {} {} {} {}", hosts, port_model(report, *port), port->bits_per_second.value_or(0),
                       slot_of(report, m), to_text(m.params));
}

MaybeText disk_peer_key(const Report& report, const Measurement& m) {
    const Disk* disk = find_disk(report, m.subject);
    // Volumes of one model and size can be sold with different rates.
    if (disk == nullptr || !disk->model || (!is_bare_metal(report) && disk->attachment != "local"))
        return std::nullopt;
    return fmt::format("{} {} {} {}", *disk->model, disk->bytes.value_or(0), slot_of(report, m),
                       number_in(m.details, "cpus").value_or(number_in(m.details, "threads").value_or(0)));
}

// In a VM only a part that is passed through whole can reject: the host's load slows the others.
enum class PartKind { cpu, shared_in_vm, gpu };

struct SiblingRule {
    const char* rule;
    const char* probe;
    const char* metrics;
    PeerKey peer_key;
    PartKind kind;
    PassShares tolerance;
    const char* noun;
    const char* remedy;
};

constexpr const char* odd_gpu_remedy =
    "Check this GPU's cooling and power limit. If they match the others', replace it.";

// clang-format off
constexpr std::array sibling_rules{
    SiblingRule{"slow-core", probes::cpu_flops.name, "fp64", core_peer_key, PartKind::cpu, {0.85, 0.75}, "core",
                "Check this CPU's cooling and power. If they are correct, replace it."},
    SiblingRule{"slow-numa-node", probes::memory_numa.name, "bandwidth latency", numa_peer_key, PartKind::cpu, {0.85, 0.7},
                "NUMA node", "Check that this NUMA node's memory channels are all populated and run at the same speed."},
    SiblingRule{"odd-gpu", probes::gpu_gemm.name, "fp64 tf32 fp16 bf16 fp8 fp8-fast fp4 int8", gpu_peer_key, PartKind::gpu, {0.93, 0.85}, "GPU",
                odd_gpu_remedy},
    SiblingRule{"odd-gpu", probes::gpu_flops.name, "fp64 fp32", gpu_peer_key, PartKind::gpu, {0.93, 0.85}, "GPU", odd_gpu_remedy},
    SiblingRule{"odd-gpu", probes::gpu_memory_bandwidth.name, "copy read write", gpu_peer_key, PartKind::gpu, {0.93, 0.85}, "GPU",
                odd_gpu_remedy},
    SiblingRule{"odd-gpu", probes::xla_gemm.name, "bf16 fp8", gpu_peer_key, PartKind::gpu, {0.9, 0.8}, "accelerator", odd_gpu_remedy},
    SiblingRule{"odd-gpu", probes::xla_memory_bandwidth.name, "copy", gpu_peer_key, PartKind::gpu, {0.9, 0.8}, "accelerator",
                odd_gpu_remedy},
    // JAX does not say in which NUMA node's memory its buffers are, so a difference only warns.
    SiblingRule{"odd-transfer", probes::xla_transfer.name, "to-device to-host", gpu_slot_peer_key, PartKind::shared_in_vm,
                {0.6, 0}, "accelerator", "Reseat this accelerator and its riser, and check the PCIe links upstream of it."},
    SiblingRule{"odd-peer", probes::gpu_peer.name, "bandwidth read both-ways", pair_peer_key, PartKind::gpu, {0.85, 0.7}, "pair",
                "Check the NVLinks of these two GPUs."},
    SiblingRule{"odd-rail", probes::nccl_rails.name, "bus-bandwidth", rail_peer_key, PartKind::gpu, {0.85, 0.7}, "rail",
                "Check this rail's NICs, cables and switch."},
    SiblingRule{"odd-clique", probes::nccl_allreduce.name, "bus-bandwidth", clique_peer_key, PartKind::gpu, {0.85, 0.7}, "clique",
                "Check this rack's NVLink switches and cable cartridges."},
    SiblingRule{"odd-transfer", probes::gpu_transfer.name, "to-device to-host", gpu_slot_peer_key, PartKind::shared_in_vm,
                {0.8, 0.6}, "GPU", "Reseat this GPU and its riser, and check the PCIe links upstream of it."},
    SiblingRule{"odd-port", probes::rdma_verbs.name, "write-bandwidth", port_peer_key, PartKind::shared_in_vm, {0.85, 0.7}, "port",
                "Check this port's cable, its switch port and its PCIe slot."},
    SiblingRule{"odd-disk", probes::disk_iops.name, "randread-4k", disk_peer_key, PartKind::shared_in_vm, {0.75, 0.5}, "disk",
                "Check this disk's firmware, temperature and slot. If they match the others', replace it."},
    SiblingRule{"odd-disk", probes::disk_bandwidth.name, "read", disk_peer_key, PartKind::shared_in_vm, {0.75, 0.5}, "disk",
                "Check this disk's firmware, temperature and slot. If they match the others', replace it."},
};
// clang-format on

// Uses the best part, so that many slow parts cannot hide each other. Takes the worse end of its interval, so
// that a lucky sample does not raise the bar.
double best_value(const ResultSet& family) {
    std::vector<double> values;
    const bool higher = family.front()->better == Better::higher;
    for (const Measurement* m : family)
        values.push_back(higher ? interval_or_range(*m).low : interval_or_range(*m).high);
    return higher ? std::ranges::max(values) : std::ranges::min(values);
}

// A drive returns unwritten blocks without reading its media, so only a large shortfall counts.
constexpr PassShares among_unwritten_drives{0, 0.2};

bool is_read_only(const Measurement& m) { return m.doubts() == std::vector{Mark::unwritten_blocks}; }

// Rails are comparable only where each has a port of its own.
MaybeText rail_excuse(const Report& report, const ResultSet& rails) {
    if (report.members.empty()) return "the cause may be any host or the fabric";
    if (number_in(rails.front()->details, "ports") >= static_cast<double>(rails.size())) return std::nullopt;
    return "not every GPU has its own RDMA port";
}

void compare_family(const Report& report, const SiblingRule& rule, const ResultSet& family,
                    Comparisons& comparisons) {
    const double best = best_value(family);
    const bool of_cpu = rule.kind == PartKind::cpu;
    MaybeText excuse = of_cpu ? cpu_excuse(report, Quiet::must_be_shown) : std::nullopt;
    PassShares tolerance = is_read_only(*family.front()) ? among_unwritten_drives : rule.tolerance;
    if (!is_bare_metal(report) && of_cpu) tolerance.fail_below = 0;
    if (!is_bare_metal(report) && rule.kind == PartKind::shared_in_vm)
        excuse = "the load on this VM's host may be the cause";
    if (rule.peer_key == rail_peer_key) excuse = rail_excuse(report, family);
    for (const Measurement* m : family) {
        if (of_cpu && is_busy(report, m->subject)) continue;
        comparisons.push_back({m, FindingSource::siblings, rule.rule, best,
                               fmt::format("the best of {} identical {}s", family.size(), rule.noun), tolerance,
                               rule.remedy, excuse ? excuse : gpu_excuse(report, m->subject)});
    }
}

}  // namespace

void compare_with_siblings(const Report& report, const ResultSet& results, Comparisons& comparisons) {
    for (const SiblingRule& rule : sibling_rules) {
        const std::vector<std::string> metrics = split(rule.metrics, " ");
        std::map<std::string, ResultSet> families;
        for (const Measurement* m : results) {
            if (m->probe != rule.probe || std::ranges::count(metrics, m->metric) == 0) continue;
            const bool read_only = is_read_only(*m) && report.node.platform.kind != PlatformKind::emulated;
            const MaybeText key =
                read_only || is_judgeable(report, *m) ? rule.peer_key(report, *m) : std::nullopt;
            if (key) families[fmt::format("{} {} {}", m->metric, *key, read_only)].push_back(m);
        }
        for (const auto& [key, family] : families) {
            if (family.size() > 1) compare_family(report, rule, family, comparisons);
        }
    }
}

// A slower port among many may have trained down, or may lead to storage. Only an order can say which.
void check_port_rates(const Report& report, Findings& findings) {
    if (report.order && std::ranges::count(report.order->parts, "rdma-ports", &OrderedParts::kind) > 0) return;
    const std::vector<RdmaPort>& ports = report.inventory.rdma_ports;
    for (const RdmaPort& port : ports) {
        if (!port.has_link() || port.left_out || !port.bits_per_second) continue;
        std::vector<std::int64_t> others;
        for (const RdmaPort& other : ports) {
            if (&other != &port && other.has_link() && !other.left_out &&
                port_model(report, other) == port_model(report, port))
                others.push_back(other.bits_per_second.value_or(0));
        }
        const auto faster =
            std::ranges::count_if(others, [&](auto rate) { return rate > *port.bits_per_second; });
        if (faster == 0) continue;
        findings.push_back({"port-rate", Severity::incomplete, port.name(),
                            fmt::format("This port's link runs at {}, which is slower than {} (up to {})",
                                        spelled_bit_rate(static_cast<double>(*port.bits_per_second)),
                                        counted(static_cast<std::size_t>(faster), "identical port"),
                                        spelled_bit_rate(static_cast<double>(std::ranges::max(others)))),
                            "Check its cable and switch port.", FindingSource::siblings});
    }
}

}  // namespace assay::report
