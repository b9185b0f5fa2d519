#pragma once

#include "report/record/report.h"

// Finds the part that a subject names. Each gives null, or nothing, for a subject of another kind.
namespace assay::report {

// By UUID or PCI address.
const Gpu* find_gpu(const Report& report, const std::string& subject);
const Disk* find_disk(const Report& report, const std::string& subject);
// "mlx5_0:1", or this machine's end of "a>b/mlx5_0:1".
const RdmaPort* find_port(const Report& report, const std::string& subject);
const PciDevice* find_pci(const Report& report, const MaybeText& address);
MaybeText pci_address_of(const Report& report, const std::string& subject);
// The subject under which the device at that address is measured; the address itself where it has no other.
std::string subject_at(const Report& report, const std::string& address);

// The model that the driver reports, or else the one that the built-in baselines list for its PCI id. Failing
// both, "NVIDIA GPU with PCI id 10de:ffff". For display only: an order is matched against the driver's model.
std::string gpu_model_name(const Gpu& gpu);
// What a provider needs to find the part: "H100 80GB HBM3, serial 1650124014249, PCI 0000:9b:00.0".
MaybeText describe_part(const Report& report, const std::string& subject);

bool is_bare_metal(const Report& report);
// Whether the order lists that rule as intended.
bool intends(const Report& report, std::string_view rule);
// Whether the order has a table for that kind of part which gives their count.
bool orders_count_of(const Report& report, std::string_view kind);
// "2 h 5 min"
std::string spelled_seconds(double seconds);
// "400 Gb/s"
std::string spelled_bit_rate(double bits_per_second);

}  // namespace assay::report
