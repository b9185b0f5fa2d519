#pragma once

#include "tuning/host/network.h"
#include "tuning/knobs/knobs.h"

// The knobs of network interfaces, and the binding of a NIC to DPDK.
namespace assay::tuning {

inline const fs::path net_folder = "sys/class/net";
inline const fs::path pci_folder = "sys/bus/pci/devices";

// "nic:rx-ring:eth0@52:54:00:12:34:56". The MAC keeps a restore off another NIC that has taken the name.
std::string nic_key(const Root& root, const std::string& nic, const std::string& control);
std::optional<std::string> read_nic_control(const Root& root, const std::string& name);
std::error_code write_nic_control(const Root& root, const std::string& name, const std::string& value);
// The most that the NIC allows of "rx-ring", "tx-ring" or "channels"; 0 if it does not say.
std::int64_t nic_limit(const Root& root, const std::string& nic, const std::string& control);

// The driver of a PCI device, or "none".
std::optional<std::string> read_pci_driver(const Root& root, const std::string& address);
std::error_code write_pci_driver(const Root& root, const std::string& address, const std::string& driver);
std::vector<std::string> interfaces_of(const Root& root, const std::string& address);

// Why its link must not drop even for a moment. Empty if it may.
std::string why_needed(const Root& root, const std::string& nic);
// From the output of `rdma resource show qp`.
bool has_rdma_connection(const std::string& queue_pairs);

std::vector<Knob> nic_knobs();
std::vector<Knob> dpdk_binding_knobs();

// Room for this many IPv4 neighbours.
inline constexpr const char* neighbour_knob = "neighbour-table";
inline const fs::path neighbour_limit_file = "proc/sys/net/ipv4/neigh/default/gc_thresh3";

inline constexpr const char* dpdk_nic_knob = "dpdk-nic";
// The settings that bind these PCI devices to DPDK. Hugepages need `may_tune`; only the image allows DMA
// without an IOMMU.
std::vector<Setting> dpdk_binding_settings(const std::vector<std::string>& addresses, bool may_tune,
                                           bool in_image);

}  // namespace assay::tuning
