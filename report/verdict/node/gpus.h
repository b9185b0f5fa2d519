#pragma once

#include "report/verdict/node/rules.h"

namespace assay::report {

// Was every GPU measured by every probe that the run requires, and does its driver report it as healthy?
void check_gpus(const Report& report, Findings& findings);

// One finding names such a GPU, so its skipped results need none of their own.
bool is_of_unusable_gpu(const Report& report, const Measurement& m);

// Whether traffic between its GPUs and its RDMA ports must bypass host memory.
bool needs_gpudirect(const Inventory& inventory, PlatformKind platform, const std::optional<Order>& order);

// "2 of 8 GPUs", "a MIG slice of 1 GPU". Nothing for a run on all of them.
MaybeText gpu_scope(const Report& report);
// Adds a finding that lists the GPUs left out, and drops the findings about them, except those from the order.
void limit_to_gpu_scope(const Report& report, Findings& findings);

// The parts of `check_gpus` that read NVML's data, for a GPU that could be used.
void check_gpu_health(const Report& report, const Gpu& gpu, Findings& findings);
void check_gpu_links(const Report& report, const Gpu& gpu, Findings& findings);
// Whether NVLink-C2C joins it to the CPU. No data then crosses its PCIe link.
bool has_c2c(const Gpu& gpu);
void check_c2c_links(const Report& report, const Gpu& gpu, Findings& findings);
void check_imex(const Report& report, Findings& findings);

// For "A>B": the links that lead straight from one to the other, which is 0 through a switch. Nothing without
// NVLink.
std::optional<int> nvlinks_between(const Report& report, const std::string& pair);
// Those in scope that the driver described, and could use.
std::vector<const Gpu*> usable_gpus(const Report& report);
// Those that only the XLA probes can measure.
std::vector<const Gpu*> xla_devices(const Report& report);
void check_xla_devices(const Report& report, Findings& findings);
bool has_nvswitches(const Report& report);
// Its PCIe link over all the probes.
GpuTelemetry loaded_link(const Report& report, const Gpu& gpu);
// Whether identical GPUs have the same memory, and a baseboard has them all.
void check_gpu_set(const Report& report, Findings& findings);
// An explanation, if a setting kept its clock far below the maximum.
MaybeText held_clock(const Report& report, const Gpu& gpu);
// Its health after the run, if that could be read.
const GpuHealth* health_after(const Report& report, const Gpu& gpu);
Severity severity_if_unread(const Gpu& gpu);
inline constexpr const char* use_the_vendors_system =
    "Install Assay's packages on the vendor's operating system, and run there.";
// The remedy for missing software: how to rebuild the image if the run booted it, or else `otherwise`.
std::string rebuild_or(const Report& report, bool needs_own_packages, const std::string& otherwise);

}  // namespace assay::report
