#include "suite/inventory/gpus.h"

#include <fmt/core.h>

#include "report/catalog/probes.h"
#include "suite/inventory/imex.h"

namespace assay::suite {
namespace {

const PciDevice* pci_device_at(const Inventory& inventory, const std::string& address) {
    const auto found = std::ranges::find(inventory.pci, address, &PciDevice::address);
    return found == inventory.pci.end() ? nullptr : &*found;
}

std::string path_between(const Inventory& inventory, const Gpu& gpu, const std::string& address) {
    if (gpu.health) {
        const auto other = std::ranges::find(inventory.gpus, address, &Gpu::address);
        const auto links_to = [](const Gpu& end, const std::string& remote) {
            return end.health && std::ranges::count(end.health->nvlinks, remote, &NvLink::remote) > 0;
        };
        const bool switched =
            other != inventory.gpus.end() && links_to(gpu, "switch") && links_to(*other, "switch");
        if (switched || links_to(gpu, address)) return "nvlink";
    }
    const PciDevice* near = pci_device_at(inventory, gpu.address);
    const PciDevice* far = pci_device_at(inventory, address);
    if (near == nullptr || far == nullptr) return "unknown";
    if (near->root_port && near->root_port == far->root_port) return "pcie-switch";
    if (!near->numa_node || !far->numa_node) return "unknown";
    return near->numa_node == far->numa_node ? "numa-node" : "system";
}

void trace_paths(const Inventory& inventory, Gpu& gpu) {
    for (const Gpu& other : inventory.gpus) {
        if (&other != &gpu) gpu.paths[other.subject()] = path_between(inventory, gpu, other.address);
    }
    for (const Nic& nic : inventory.nics) {
        if (nic.address) gpu.paths[nic.name] = path_between(inventory, gpu, *nic.address);
    }
    for (const RdmaPort& port : inventory.rdma_ports) {
        if (port.address) gpu.paths[port.device] = path_between(inventory, gpu, *port.address);
    }
}

// NVML's idea of the widest link ignores a slot that has fewer lanes wired than it has contacts.
void note_slot(const Inventory& inventory, Gpu& gpu) {
    const fs::path device = Root().resolve("sys/bus/pci/devices/" + gpu.address);
    const PciDevice* port = pci_device_at(inventory, device.parent_path().filename());
    if (port == nullptr) return;
    gpu.pcie.slot_width = port->max_link_width;
    constexpr std::array speeds{"2.5 ", "5.0 ", "8.0 ", "16.0 ", "32.0 ", "64.0 "};
    for (std::size_t i = 0; i < speeds.size(); ++i) {
        if (port->max_link_speed.value_or("").starts_with(speeds[i])) gpu.pcie.slot_generation = i + 1;
    }
}

GpuProblem why_undescribed(const Gpu& gpu, const GpuSurvey& survey) {
    if (!gpu.driver) return {Cause::driver_missing, "it is on the PCI bus but has no driver"};
    if (gpu.driver != "nvidia")
        return {Cause::driver_missing, fmt::format("its driver is {}, not NVIDIA's", *gpu.driver)};
    return survey.problem.value_or(GpuProblem{Cause::device_absent, "NVIDIA's driver does not list it"});
}

}  // namespace

void describe_gpus(Inventory& inventory, double seconds) {
    std::vector<std::string> addresses;
    for (const Gpu& gpu : inventory.gpus) {
        if (gpu.is_nvidia() && gpu.driver == "nvidia") addresses.push_back(gpu.address);
    }
    const GpuSurvey survey = survey_gpus(addresses, seconds);
    // Joined by address. A sandbox may have GPUs and show no PCI bus.
    for (Gpu described : survey.gpus) {
        auto known = std::ranges::find(inventory.gpus, described.address, &Gpu::address);
        if (known == inventory.gpus.end()) known = inventory.gpus.insert(known, described);
        described.device_id = known->device_id;
        described.numa_node = known->numa_node;
        described.driver = "nvidia";
        if (described.mig == true && !described.problem)
            described.problem = {Cause::misconfigured, "it is in MIG mode"};
        *known = described;
    }
    std::ranges::sort(inventory.gpus, {}, &Gpu::address);
    for (Gpu& gpu : inventory.gpus) {
        if (!gpu.is_nvidia()) continue;
        if (!gpu.uuid && !gpu.problem) gpu.problem = why_undescribed(gpu, survey);
        note_slot(inventory, gpu);
        trace_paths(inventory, gpu);
        if (gpu.is_on_grace() && gpu.clique_subject() && !inventory.imex) inventory.imex = read_imex(Root());
    }
}

std::vector<Gpu> gpus_used_by(const Report& report) {
    std::vector<Gpu> used;
    if (std::ranges::none_of(report.run.required, is_gpu_probe)) return used;
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.is_usable()) used.push_back({.address = gpu.address, .driver = gpu.driver, .uuid = gpu.uuid});
    }
    return used;
}

std::vector<GpuCheck> check_gpus_again(const std::vector<Gpu>& gpus, double seconds) {
    if (gpus.empty()) return {};
    std::vector<std::string> addresses;
    std::ranges::transform(gpus, back_inserter(addresses), &Gpu::address);
    const GpuSurvey survey = survey_gpus(addresses, seconds);
    std::vector<GpuCheck> checks;
    for (const Gpu& gpu : gpus) {
        const auto again = std::ranges::find(survey.gpus, gpu.address, &Gpu::address);
        checks.push_back(again == survey.gpus.end() ? GpuCheck{gpu.subject(), {}, why_undescribed(gpu, survey)}
                                                    : GpuCheck{gpu.subject(), again->health, again->problem});
    }
    return checks;
}

}  // namespace assay::suite
