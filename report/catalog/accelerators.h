#pragma once

#include <string_view>

#include "report/record/gpu.h"

// The accelerators that have no native worker and a JAX plug-in, by PCI id.
namespace assay::report {

struct XlaModel {
    const char* pci_id;
    const char* vendor;
    const char* name;
    const char* platform;  // JAX's name for it.
    const char* kind;      // The name that waives it.
    const char* fp8 = "";  // Its FP8 type in JAX, if it multiplies one in hardware.
    double bf16_peak = 0;  // The data sheet's dense FLOP/s. 0 if it is not known for one PCI device.
    int jax_devices = 1;   // How many JAX shows for it by default. An AMD GPU may be partitioned into more.
    int per_package = 1;   // How many such PCI devices are sold as one GPU or chip.
};

// Null for any other device.
const XlaModel* xla_model(std::string_view pci_id);
// As `Gpu` names it.
const XlaModel* xla_model(std::string_view vendor, std::string_view device_id);

// An MI250 and a TPU7x are each two PCI devices, and are priced as one.
int devices_per_package(const Gpu& gpu);
double gpus_as_sold(const std::vector<Gpu>& gpus);

}  // namespace assay::report
