#pragma once

#include "report/record/measurement.h"

// What a driver reports about a GPU, or about an accelerator such as a TPU. Anything that it does not report is
// null.
namespace assay::report {

struct NvLink {
    int link = 0;
    bool up = false;
    std::optional<std::string> remote;  // "switch", or the PCI address of a GPU.
    std::optional<std::int64_t> retries, recoveries;
    std::optional<double> bytes_per_second;  // One way.
    std::optional<std::int64_t> crc_errors;  // From NVLink 5 on, the errors that its correction missed.
    std::optional<double> bit_error_rate;    // After correction.
    bool asleep = false;                     // It is up, and saves power while idle.
    ASSAY_FIELDS(link, up, remote, retries, recoveries, bytes_per_second, crc_errors, bit_error_rate, asleep)
};

// One of the links of NVLink-C2C, which joins a GPU to a Grace CPU in place of PCIe.
struct C2cLink {
    int link = 0;
    bool up = false;
    std::optional<double> bytes_per_second;  // One way.
    ASSAY_FIELDS(link, up, bytes_per_second)
};

// Read before a run, and again after it.
struct GpuHealth {
    std::optional<bool> ecc;
    std::optional<std::int64_t> corrected, uncorrected;  // Since the driver was loaded.
    std::optional<std::int64_t> lifetime_corrected, lifetime_uncorrected;
    std::optional<std::int64_t> remapped_rows;
    std::optional<bool> remap_pending, remap_failed;
    std::optional<std::int64_t> pcie_replays;
    std::vector<NvLink> nvlinks;
    std::optional<std::string> fabric;  // not-started, in-progress, ready, degraded or failed.
    std::vector<std::string> unread;    // Values that the GPU supports, but the driver failed to read.
    // Those of `remapped_rows` that had an uncorrectable error.
    std::optional<std::int64_t> remapped_uncorrected;
    std::optional<std::int64_t> retired_pages;   // Before Ampere, in place of remapped rows.
    std::optional<std::string> recovery_action;  // none, reset, reboot, drain-p2p or drain-and-reset.
    std::optional<bool> unrepairable_memory, sram_threshold_exceeded, inforom_corrupt;
    // Why it is degraded: degraded-bandwidth, route-recovery, route-unhealthy, access-timeout or misconfigured.
    std::vector<std::string> fabric_faults;
    std::optional<std::int64_t> clique;
    std::optional<std::string> cluster;  // Null unless NVLink leaves the node.
    std::vector<C2cLink> c2c_links;
    ASSAY_FIELDS(ecc, corrected, uncorrected, lifetime_corrected, lifetime_uncorrected, remapped_rows,
                 remap_pending, remap_failed, pcie_replays, nvlinks, fabric, unread, remapped_uncorrected,
                 retired_pages, recovery_action, unrepairable_memory, sram_threshold_exceeded, inforom_corrupt,
                 fabric_faults, clique, cluster, c2c_links)
};

struct GpuPcie {
    std::optional<int> generation, width;          // When the inventory was taken, so usually while idle.
    std::optional<int> max_generation, max_width;  // The most that the driver expects in this machine.
    std::optional<int> slot_generation, slot_width;
    ASSAY_FIELDS(generation, width, max_generation, max_width, slot_generation, slot_width)
};

// Why a GPU cannot be described or measured.
struct GpuProblem {
    Cause cause = Cause::internal;
    std::string reason;
    ASSAY_FIELDS(cause, reason)

    // Whether the GPU itself is gone or faulty. Otherwise the software may be at fault.
    bool means_lost() const { return cause == Cause::device_error || cause == Cause::device_absent; }
};

struct MigSlice {
    std::string uuid;
    std::optional<std::string> model;
    std::optional<std::int64_t> memory_bytes;
    std::optional<int> compute_slices;  // The 3 of "3g.40gb".
    ASSAY_FIELDS(uuid, model, memory_bytes, compute_slices)
};

// Why a GPU is left out of a run: --gpus; CUDA_VISIBLE_DEVICES; a container or a cgroup.
enum class GpuLeftOut { not_chosen, not_visible, not_given };
constexpr auto names(GpuLeftOut) { return std::array{"not-chosen", "not-visible", "not-given"}; }

struct Gpu {
    std::string address, vendor, device_id;
    std::optional<std::string> driver;
    std::optional<int> numa_node;
    std::optional<std::string> uuid, model, serial, vbios;
    std::optional<std::int64_t> memory_bytes;
    std::optional<std::string> driver_version, cuda_version, compute_capability;
    std::optional<std::string> virtualization;  // none, passthrough, vgpu or vgpu-host.
    std::optional<bool> mig;
    std::optional<double> power_limit_watts, default_power_limit_watts, max_sm_hz, max_memory_hz;
    std::optional<int> memory_bus_bits;
    GpuPcie pcie;
    // To each other GPU, NIC and RDMA device: nvlink, pcie-switch, numa-node, system or unknown.
    std::map<std::string, std::string> paths;
    std::optional<GpuHealth> health;
    std::optional<GpuProblem> problem;
    std::optional<double> memory_celsius_limit;
    std::vector<MigSlice> mig_slices;  // Those that this user can see.
    std::optional<MigSlice> slice;     // The slice that the run measures instead of the whole GPU.
    std::optional<GpuLeftOut> left_out;
    // If only the XLA probes can measure it, JAX's name for its platform: rocm, tpu or neuron.
    std::optional<std::string> xla_platform;
    ASSAY_FIELDS(address, vendor, device_id, driver, numa_node, uuid, model, serial, vbios, memory_bytes,
                 driver_version, cuda_version, compute_capability, virtualization, mig, power_limit_watts,
                 default_power_limit_watts, max_sm_hz, max_memory_hz, memory_bus_bits, pcie, paths, health,
                 problem, memory_celsius_limit, mig_slices, slice, left_out, xla_platform)

    bool is_nvidia() const { return vendor == "NVIDIA"; }
    bool is_blackwell_or_later() const { return is_nvidia() && device_id.size() == 4 && device_id >= "2900"; }
    // GH200, GB200, GB300 and GB10.
    bool is_on_grace() const {
        const auto is_its = [&](const char* id) { return device_id == id; };
        return is_nvidia() && std::ranges::any_of(std::array{"2342", "2348", "2941", "31c2", "2e12"}, is_its);
    }
    bool is_in_scope() const { return is_nvidia() && !left_out; }
    bool is_usable() const { return uuid && !problem && !left_out; }
    // The subject of results over the NVLinks that join it to other hosts, if there are any.
    std::optional<std::string> clique_subject() const {
        if (!health || !health->cluster || !health->clique) return std::nullopt;
        return Subject::of(SubjectKind::clique, *health->cluster + ":" + std::to_string(*health->clique));
    }
    const std::string& subject() const { return uuid ? *uuid : address; }
};

struct XidCount {
    int code = 0;
    std::int64_t count = 0;
    ASSAY_FIELDS(code, count)
};

// One GPU at the end of a run: its health, or why that could not be read.
struct GpuCheck {
    std::string gpu;
    std::optional<GpuHealth> health;
    std::optional<GpuProblem> problem;
    std::vector<XidCount> xids;  // NVML's events during the run.
    bool xids_watched = false;   // Whether Xid events were monitored for the whole run.
    ASSAY_FIELDS(gpu, health, problem, xids, xids_watched)
};

// An idle link drops to Gen1 on purpose, and takes a moment to come back.
inline constexpr int fewest_busy_samples = 5;

// One GPU while one probe ran. The means are over the samples in which it was busy, if there were any.
struct GpuTelemetry {
    std::string gpu;
    std::string probe;
    Phase phase = Phase::delivered;
    int samples = 0;
    int busy_samples = 0;
    std::optional<double> mean_sm_hz, min_sm_hz, mean_memory_hz, mean_watts, max_watts, max_celsius,
        power_limit_watts;
    std::optional<int> pcie_generation, pcie_width;  // The highest seen.
    std::map<std::string, int> throttled;            // Samples, by reason.
    std::optional<double> max_memory_celsius;
    ASSAY_FIELDS(gpu, probe, phase, samples, busy_samples, mean_sm_hz, min_sm_hz, mean_memory_hz, mean_watts,
                 max_watts, max_celsius, power_limit_watts, pcie_generation, pcie_width, throttled,
                 max_memory_celsius)

    // Merges two readings of the PCIe link. If both were under load, the worse counts, so that a link that
    // degrades is seen. If one was, it counts. If neither was, the better counts.
    void add_link(const GpuTelemetry& next) {
        const bool loaded = busy_samples >= fewest_busy_samples;
        const bool next_loaded = next.busy_samples >= fewest_busy_samples;
        for (const auto field : {&GpuTelemetry::pcie_generation, &GpuTelemetry::pcie_width}) {
            std::optional<int>& ours = this->*field;
            const std::optional<int>& theirs = next.*field;
            if (!theirs || (ours && loaded && !next_loaded)) continue;
            if (!ours || loaded != next_loaded) {
                ours = theirs;
            } else {
                ours = loaded ? std::min(*ours, *theirs) : std::max(*ours, *theirs);
            }
        }
        samples += next.samples;
        busy_samples += next.busy_samples;
    }
};

}  // namespace assay::report
