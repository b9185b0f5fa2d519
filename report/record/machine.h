#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/record/cloud.h"
#include "report/record/gpu.h"

namespace assay::report {

// Null in JSON if the machine does not report it.
using MaybeText = std::optional<std::string>;

// Unknown in an imported report, and for a group from which no host reported.
enum class PlatformKind { bare_metal, vm, emulated, unknown };
constexpr auto names(PlatformKind) { return std::array{"bare-metal", "vm", "emulated", "unknown"}; }
constexpr PlatformKind if_unknown(PlatformKind) { return PlatformKind::unknown; }

struct Platform {
    PlatformKind kind = PlatformKind::bare_metal;
    MaybeText provider, hypervisor, instance_type, vendor, product, serial;
    std::optional<Instance> instance;
    ASSAY_FIELDS(kind, provider, hypervisor, instance_type, vendor, product, serial, instance)
};

struct Node {
    std::string id;
    std::string name;
    Platform platform;
    ASSAY_FIELDS(id, name, platform)
};

struct Cache {
    std::string level;  // L1d, L1i, L2, L3
    std::int64_t bytes = 0;
    int count = 0;
    ASSAY_FIELDS(level, bytes, count)
};

struct Processor {
    MaybeText model, vendor, architecture, microcode;
    int packages = 0;
    int cores = 0;
    int threads = 0;
    int hidden_threads = 0;  // In a captured machine: those outside its cpuset, which the counts omit.
    int core_kinds = 1;
    MaybeText smt;
    std::vector<Cache> caches;
    std::vector<std::string> features;
    MaybeText signature;  // Vendor, family, model and stepping: "GenuineIntel-6-143-8". On Arm, the
                          // implementer, part and revision: "Arm-0x41-0xd4f-0".
    ASSAY_FIELDS(model, vendor, architecture, microcode, packages, cores, threads, hidden_threads, core_kinds,
                 smt, caches, features, signature)

    bool is_arm() const { return architecture == "aarch64"; }
};

struct NumaNode {
    int id = 0;
    std::string cpus;
    std::int64_t memory_bytes = 0;
    std::vector<int> distances;
    ASSAY_FIELDS(id, cpus, memory_bytes, distances)
};

struct PciDevice {
    std::string address, vendor_id, device_id, class_id;
    MaybeText driver, root_port, link_speed, max_link_speed;
    std::optional<int> link_width, max_link_width, numa_node;
    ASSAY_FIELDS(address, vendor_id, device_id, class_id, driver, numa_node, root_port, link_speed,
                 max_link_speed, link_width, max_link_width)
};

struct Nic {
    std::string name;
    MaybeText address, mac, driver, firmware, state, sriov_role;
    std::optional<std::int64_t> bits_per_second;
    std::optional<int> mtu, numa_node;
    MaybeText kind;  // physical, sr-iov, passthrough, paravirtual or emulated.
    ASSAY_FIELDS(name, address, mac, driver, firmware, state, sriov_role, bits_per_second, mtu, numa_node, kind)
};

// Why an RDMA port is not a rail of the fabric, and so is not measured.
enum class NoRail { nvswitch_management, accelerated_nic, front_end, not_chosen };
constexpr auto names(NoRail) {
    return std::array{"nvswitch-management", "accelerated-nic", "front-end", "not-chosen"};
}

struct RdmaPort {
    std::string device;
    int port = 1;
    MaybeText address, firmware, state, physical_state, link_layer;
    bool iwarp = false;
    std::optional<std::int64_t> bits_per_second;
    MaybeText interface;  // The network interface that shares its link.
    std::optional<NoRail> left_out;
    MaybeText guid;  // On InfiniBand, the port's GUID.
    ASSAY_FIELDS(device, port, address, firmware, state, physical_state, link_layer, iwarp, bits_per_second,
                 interface, left_out, guid)

    std::string name() const { return device + ":" + std::to_string(port); }
    bool has_link() const { return state != "DOWN"; }
    bool is_efa() const { return link_layer == "Unknown"; }  // The EFA driver reports this link layer.
    bool is_rail() const { return !left_out && !iwarp; }
};

struct Disk {
    std::string name;
    MaybeText serial, model, firmware, address, scheduler;
    std::optional<std::int64_t> bytes;
    std::optional<bool> rotational, removable;
    std::optional<int> numa_node;
    MaybeText attachment;  // local or network.
    ASSAY_FIELDS(name, serial, model, firmware, address, scheduler, bytes, rotational, removable, numa_node,
                 attachment)

    bool is_local_nvme() const {
        return attachment == "local" && name.starts_with("nvme") && !removable.value_or(false);
    }
};

struct FileSystem {
    std::string mount_point, type, source;
    bool read_only = false;
    ASSAY_FIELDS(mount_point, type, source, read_only)
};

struct Kernel {
    MaybeText release, command_line, clock_source, cpufreq_driver;
    std::optional<std::int64_t> page_bytes;
    ASSAY_FIELDS(release, command_line, clock_source, cpufreq_driver, page_bytes)
};

struct Bios {
    MaybeText vendor, version, date;
    ASSAY_FIELDS(vendor, version, date)
};

struct Iommu {
    bool enabled = false;
    MaybeText mode;
    ASSAY_FIELDS(enabled, mode)
};

// NVIDIA's service that lets GPUs of different hosts use each other's memory over NVLink.
struct Imex {
    bool has_channel = false;  // This user can open one.
    std::string service;       // ready, running, not-ready, not-seen, or unknown in a container.
    ASSAY_FIELDS(has_channel, service)

    MaybeText problem() const {
        if (service == "not-ready") return "the nvidia-imex service is not ready";
        if (service == "not-seen") return "the nvidia-imex service is not running";
        return has_channel ? MaybeText()
                           : "there is no channel in /dev/nvidia-caps-imex-channels for this user";
    }
};

struct Inventory {
    Processor cpu;
    std::int64_t memory_bytes = 0;
    std::vector<NumaNode> numa_nodes;
    std::vector<Gpu> gpus;
    std::vector<Nic> nics;
    std::vector<RdmaPort> rdma_ports;
    std::vector<Disk> disks;
    std::vector<FileSystem> file_systems;
    std::vector<PciDevice> pci;
    Kernel kernel;
    Bios bios;
    Iommu iommu;
    std::vector<std::string>
        unread;  // Lists of devices that could not be read, and so are not known to be empty.
    std::vector<std::string> fabrics;
    std::vector<Untestable> untestable;
    std::vector<NumaNode> gpu_numa_nodes;  // GPU memory. It is in neither `numa_nodes` nor `memory_bytes`.
    std::optional<Imex> imex;              // Only where NVLink leaves the node.
    ASSAY_FIELDS(cpu, memory_bytes, numa_nodes, gpus, nics, rdma_ports, disks, file_systems, pci, kernel, bios,
                 iommu, fabrics, untestable, unread, gpu_numa_nodes, imex)
};

// A disk's name in measurements and findings: its serial, if that is unique.
std::string disk_subject(const Disk& disk, const Inventory& inventory);

struct Machine {
    Node node;
    Inventory inventory;
    ASSAY_FIELDS(node, inventory)
};

}  // namespace assay::report
