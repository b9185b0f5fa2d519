#pragma once

#include "report/record/machine.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

// Which of a machine's RDMA ports belong to its fabric.
namespace assay::suite {

// Leaves out the ports that are not rails. `root` is null for a machine that has no sysfs behind it.
void find_rails(const Root* root, Machine& machine);

// Makes the ports that these patterns match the only rails: a device, a port, an interface or a PCI address,
// with globs, or "all". Returns what is wrong with each pattern that matches no port with a link.
std::vector<std::string> choose_rails(const std::vector<std::string>& patterns, Inventory& inventory);

// Sorted by PCI address, because names follow the order in which drivers happened to start.
std::vector<RdmaPort> ports_by_place(const Inventory& inventory);

}  // namespace assay::suite
