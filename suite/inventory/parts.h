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
// These two come last.
void describe_equipment(Machine& machine);
void describe_instance(const Root& root, Platform& platform);
void describe_from_xml(const Topology& topology, Machine& machine);
std::vector<Gpu> gpus_among(const std::vector<PciDevice>& devices);

// Nothing on bare metal.
MaybeText hypervisor_from_cpuid();
// `dmi` gives the value of a file of /sys/class/dmi/id, by name.
void describe_from_dmi(const std::function<MaybeText(const std::string&)>& dmi, Machine& machine);

}  // namespace assay::suite
