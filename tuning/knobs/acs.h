#pragma once

#include "tuning/knobs/knobs.h"

// Redirection by PCIe Access Control Services (ACS).
//
// When Linux finds an IOMMU, it makes every port send traffic between devices up to the CPU, with iommu=pt too.
// That can halve the rate between a GPU and its RDMA adapter. The image's kernel does so on servers whose
// installed OS does not, so the image undoes it. Only Assay sets these knobs, and only in the image.
namespace assay::tuning {

// Clears redirection on the ports above each GPU, NIC and disk that the IOMMU passes through. It takes no
// value.
inline constexpr const char* acs_knob = "acs-redirect";
// Sets it again above those of these PCI devices that vfio holds. IOMMU groups date from the boot, so vfio
// still treats the NIC as isolated, while a switch could send its DMA to a neighbour that has the same address.
inline constexpr const char* dpdk_acs_knob = "dpdk-acs";

// What a port redirects: "none", "requests", "completions" or "both".
std::optional<std::string> read_acs_control(const Root& root, const std::string& port);
std::error_code write_acs_control(const Root& root, const std::string& port, const std::string& value);

std::vector<Knob> acs_knobs();

}  // namespace assay::tuning
