#pragma once

#include <functional>

#include "report/record/machine.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

// The pieces that inventory.cpp puts together.
namespace assay::suite {

class Topology;

void describe_system(const Root& root, Machine& machine);
void describe_devices(const Root& root, Inventory& inventory);
// These come after the devices.
void describe_equipment(Machine& machine);
void describe_instance(const Root& root, Platform& platform);
void describe_arm(const Root& root, Machine& machine);
// What sysfs says of AMD's GPUs.
void describe_amd_gpus(const Root& root, std::vector<Gpu>& gpus);
void describe_from_xml(const Topology& topology, Machine& machine);
std::vector<PciDevice> read_pci(const Root& root);
std::vector<Gpu> gpus_among(const std::vector<PciDevice>& devices);

bool is_grace(const Root& root);
bool is_emulated_arm(const Root& root);
std::vector<NumaNode> gpu_numa_nodes(const Root& root);
void separate_gpu_memory(const Root& root, Inventory& inventory);
// The kernel's estimate, less what is free on those nodes.
std::optional<std::int64_t> free_host_memory(const Root& root, const std::vector<NumaNode>& gpu_nodes);

// Nothing on bare metal. On Arm, nothing but for QEMU's emulator.
MaybeText hypervisor_from_cpuid();
// `dmi` gives the value of a file of /sys/class/dmi/id, by name.
void describe_from_dmi(const std::function<MaybeText(const std::string&)>& dmi, Machine& machine);

}  // namespace assay::suite
