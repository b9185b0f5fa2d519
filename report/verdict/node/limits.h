#pragma once

#include <cstdint>

// The limits that are not part of a rule table. The tables are the baselines (report/verdict/baselines), peers
// (siblings.cpp), counters (gauges.cpp), log lines (log_rules.cpp, xid.cpp), slowdowns (gpu_health.cpp) and
// fleets (outliers.cpp).
namespace assay::report::limits {

// Pass marks, as shares of a derived peak. docs/baselines.md gives the reason for each.
inline constexpr double cpu_peak = 0.7;
inline constexpr double cpu_gemm = 0.53;
inline constexpr double memory_channels = 0.5;
inline constexpr double soldered_memory = 0.65;
inline constexpr double host_link = 0.55;
inline constexpr double c2c_link = 0.3;
inline constexpr double nvlink_copy = 0.54;
inline constexpr double nvlink_allreduce = 0.6;
inline constexpr double nvlink_allreduce_of_few = 0.5;  // Under four GPUs.
inline constexpr double fabric_allreduce = 0.6;
inline constexpr double rdma_write = 0.65;
inline constexpr double efa_messages = 0.55;

// Coarse marks.
inline constexpr double vm_cpu_peak = 0.2;
inline constexpr double vm_cpu_gemm = 0.1;
inline constexpr double pcie_allreduce = 0.1;
inline constexpr double other_traffic = 0.25;  // TCP, and RDMA reads and sends.
inline constexpr double drive_bay = 0.25;      // A drive's mark is at most this share of its link.
inline constexpr double lowest_base_hertz = 1.7e9;
inline constexpr double core_memory_rate = 4e9;
inline constexpr double vcpu_memory_rate = 1e9;
inline constexpr double vm_memory_rate = 40e9;
inline constexpr double unread_memory_speed = 2.0 / 3;  // Fraction of the family's highest speed.

// Fraction of CPU time, for a run that did not monitor its CPUs.
inline constexpr double busy_share = 0.05;
inline constexpr double disturbed_rounds = 0.1;

// GPUs.
inline constexpr double held_clock = 0.85;
inline constexpr double memory_of_peers = 0.9;
inline constexpr int fewest_throttled_samples = 3;  // One or two can be a change of clock.
inline constexpr std::int64_t corrected_errors = 10000;
inline constexpr std::int64_t lifetime_uncorrected = 100;
inline constexpr std::int64_t lost_rows_or_pages = 60;
inline constexpr double pcie_replays_a_minute = 80;
inline constexpr double nvlink_retries_a_minute = 60;  // Also for CRC errors.
inline constexpr double rejecting_multiple = 100;      // This multiple of either rate rejects.
inline constexpr double nvlink_speed_of_peers = 0.9;
inline constexpr double gpu_memory_celsius = 95;  // Where the driver gives no limit.
// These follow DCGM.
inline constexpr std::int64_t uncorrectable_remaps = 512;
inline constexpr std::int64_t retired_pages = 63;
inline constexpr double nvlink_bit_error_rate = 1e-12;
inline constexpr double power_reached = 0.75;

// An imported run, against the faster quartile of its peers.
inline constexpr double imported_rate = 0.7;
inline constexpr double imported_time = 2;

// Burn-in, as shares of a part's early rate.
inline constexpr double sag_incomplete = 0.9;
inline constexpr double sag_rejected = 0.8;
inline constexpr std::int64_t least_stalls = 4;

inline constexpr double packet_loss_warned = 0.001;
inline constexpr double packet_loss_incomplete = 0.05;

}  // namespace assay::report::limits
