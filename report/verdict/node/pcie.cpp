// Checks each PCIe link against the slower of its two ends. A VM's links are virtual, so they are not checked.
#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

constexpr std::array pcie_speeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};

double link_bytes_per_second(double gigatransfers, int lanes) {
    return gigatransfers * 1e9 * lanes / 8 * (gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130);
}

std::string link_name(double gigatransfers, int lanes) {
    return fmt::format("PCIe Gen{} x{}", pcie_generation(gigatransfers), lanes);
}

double expected_speed(const PcieHop& hop) { return std::min(hop.device_speed, hop.port_speed); }
int expected_width(const PcieHop& hop) { return std::min(hop.device_width, hop.port_width); }
bool hop_serves(const PcieHop& hop, const MaybeText& address) {
    return std::ranges::count(hop.serves, address) > 0;
}

// The devices that a probe moved data to or from.
std::set<std::string> loaded_devices(const Report& report) {
    std::set<std::string> subjects;
    for (const Measurement& m : report.measurements) {
        const bool stays_on_device = (family_of(m.probe) == Family::gpu && m.probe != probes::gpu_transfer) ||
                                     (uses_xla(m.probe) && m.probe != probes::xla_transfer);
        if (m.measured() && !stays_on_device) subjects.insert(m.subject);
    }
    std::set<std::string> addresses;
    for (const std::string& subject : subjects) addresses.insert(pci_address_of(report, subject).value_or(""));
    return addresses;
}

// Boards often give a NIC fewer lanes than it could use, and as many as it needs.
bool starves_a_device(const Report& report, const PcieHop& hop) {
    const Inventory& inventory = report.inventory;
    std::map<MaybeText, double> line_rates;
    for (const Nic& nic : inventory.nics)
        line_rates[nic.address] += static_cast<double>(nic.bits_per_second.value_or(0));
    for (const RdmaPort& port : inventory.rdma_ports) {
        const auto bits = static_cast<double>(port.state == "DOWN" ? 0 : port.bits_per_second.value_or(0));
        line_rates[port.address] = std::max(line_rates[port.address], bits);
    }
    double bits = 0;
    for (const std::string& address : hop.serves) {
        const PciDevice* device = find_pci(report, address);
        if (find_gpu(report, address) != nullptr || (device != nullptr && device->class_id == "0108"))
            return true;
        bits += line_rates[address];
    }
    return bits / 8 > 0.9 * link_bytes_per_second(hop.speed, hop.width);
}

// A backplane that gives every drive two lanes, or an older generation, was designed that way. No backplane is
// slower than Gen3 x2.
bool is_wired_that_way(const Report& report, const PcieHop& hop) {
    const PciDevice* drive = find_pci(report, hop.address);
    if (drive == nullptr || drive->class_id != "0108") return false;
    if (link_bytes_per_second(hop.speed, hop.width) < link_bytes_per_second(8, 2)) return false;
    int alike = 0;
    for (const PcieHop& other : report.health.hops) {
        const PciDevice* device = find_pci(report, other.address);
        if (device == nullptr || device->vendor_id != drive->vendor_id || device->device_id != drive->device_id)
            continue;
        if (other.width != hop.width || other.speed != hop.speed) return false;
        ++alike;
    }
    return alike > 1;
}

void check_hop(const Report& report, const PcieHop& hop, const std::set<std::string>& loaded,
               Findings& findings) {
    const bool is_loaded =
        std::ranges::any_of(hop.serves, [&](const std::string& a) { return loaded.contains(a); });
    const bool to_gpu =
        std::ranges::any_of(hop.serves, [&](const std::string& a) { return find_gpu(report, a) != nullptr; });
    const bool narrow = hop.width < expected_width(hop);
    // An idle GPU slows its link to save power.
    const bool slow = hop.speed < expected_speed(hop) && (is_loaded || !to_gpu);
    // A GPU's own link is read through NVML during a transfer, and gpu_links.cpp checks it.
    // A GPU on Grace moves its data over C2C.
    const Gpu* gpu = find_gpu(report, hop.address);
    const bool seen_by_nvml = is_loaded && gpu != nullptr && !gpu->xla_platform;
    if (seen_by_nvml || (gpu != nullptr && has_c2c(*gpu)) || (!narrow && !slow)) return;

    Severity severity = is_loaded || (narrow && !to_gpu) ? Severity::reject : Severity::incomplete;
    // An import has only one reading, taken under an unknown load, and does not give the NICs' rates.
    if (!report.run.imported.empty()) severity = Severity::incomplete;
    if (!starves_a_device(report, hop) || is_wired_that_way(report, hop)) severity = Severity::warning;
    findings.push_back(
        {narrow ? "pcie-narrow" : "pcie-slow", severity, subject_at(report, hop.address),
         fmt::format("This device's link to {} ran at {} {}, but both ends support {}", hop.port,
                     link_name(hop.speed, hop.width), is_loaded ? "under load" : "without load",
                     link_name(expected_speed(hop), expected_width(hop))),
         "Reseat this device, its riser and its cable, and check the slot's settings in firmware.",
         FindingSource::hardware});
}

// The image lists each port on which its own kernel set redirection.
const char* acs_remedy(const Report& report, const std::string& port) {
    for (const Change& change : report.tuning) {
        if (change.knob != "acs-redirect" || change.target != port) continue;
        if (change.outcome == ChangeOutcome::denied)
            return "The image's kernel enabled ACS, and Secure Boot prevents programs from disabling it. "
                   "Switch Secure Boot or the IOMMU off in firmware, and run again.";
        if (change.outcome == ChangeOutcome::unsupported)
            return "The image's kernel enabled ACS. Boot with iommu=pt, or switch the IOMMU off, and run "
                   "again.";
        return "The image's kernel enabled ACS, and it did not stay disabled. Switch the IOMMU off in "
               "firmware, and run again.";
    }
    return "If the devices need no isolation from each other, switch ACS and the IOMMU off, and run again.";
}

// The ports of a switch that both a GPU and an RDMA adapter are attached to.
void check_peer_paths(const Report& report, Findings& findings) {
    const Inventory& inventory = report.inventory;
    std::set<std::string> on_a_path;
    for (const PcieHop& uplink : report.health.hops) {
        std::set<std::string> ends;
        for (const Gpu& gpu : inventory.gpus) {
            if (hop_serves(uplink, gpu.address)) ends.insert(gpu.address);
        }
        for (const RdmaPort& port : inventory.rdma_ports) {
            if (ends.empty() || !hop_serves(uplink, port.address) || port.state == "DOWN") continue;
            ends.insert(port.address.value_or(""));
            for (const PcieHop& hop : report.health.hops) {
                const bool below =
                    hop.serves.size() < uplink.serves.size() &&
                    std::ranges::any_of(hop.serves, [&](const auto& a) { return ends.contains(a); });
                if (below && hop.acs_redirect.value_or(false)) on_a_path.insert(hop.port);
            }
        }
    }
    for (const std::string& port : on_a_path) {
        findings.push_back(
            {"acs", Severity::incomplete, port,
             "ACS on this switch port redirects traffic between a GPU and its RDMA adapter through the CPU",
             acs_remedy(report, port), FindingSource::hardware});
    }
    const bool translates = inventory.iommu.enabled && inventory.iommu.mode.value_or("").starts_with("DMA");
    if (translates && !inventory.gpus.empty() && !inventory.rdma_ports.empty()) {
        findings.push_back({"iommu", Severity::warning, whole_node,
                            "The IOMMU translates the traffic between GPUs and RDMA adapters",
                            "If you trust the devices, boot with iommu=pt.", FindingSource::hardware});
    }
}

}  // namespace

int pcie_generation(double gigatransfers) {
    return static_cast<int>(
        std::ranges::count_if(pcie_speeds, [&](double speed) { return speed <= gigatransfers; }));
}

PcieRate pcie_rate_of(int generation, int lanes) {
    const double speed =
        pcie_speeds.at(std::clamp<std::size_t>(std::max(generation, 1), 1, pcie_speeds.size()) - 1);
    return {link_bytes_per_second(speed, lanes), link_name(speed, lanes)};
}

std::optional<PcieRate> pcie_rate(const Report& report, const std::string& subject) {
    const MaybeText address = pci_address_of(report, subject);
    std::optional<PcieRate> narrowest;
    for (const PcieHop& hop : report.health.hops) {
        if (!is_bare_metal(report) || !hop_serves(hop, address)) continue;
        const double rate = link_bytes_per_second(expected_speed(hop), expected_width(hop));
        if (!narrowest || rate < narrowest->bytes_per_second)
            narrowest = {rate, link_name(expected_speed(hop), expected_width(hop))};
    }
    return narrowest;
}

void check_pcie(const Report& report, Findings& findings) {
    if (!is_bare_metal(report) || report.health.hops.empty()) return;
    const std::set<std::string> loaded = loaded_devices(report);
    for (const PcieHop& hop : report.health.hops) check_hop(report, hop, loaded, findings);
    check_peer_paths(report, findings);
}

}  // namespace assay::report
