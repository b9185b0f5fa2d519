#include "tuning/knobs/acs.h"

#include <algorithm>
#include <array>
#include <set>

#include "tuning/host/pci_config.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

// In the order of the two bits' value.
constexpr std::array<std::string_view, 4> redirect_names{"none", "requests", "completions", "both"};

std::string redirect_name(unsigned bits) {
    return std::string(redirect_names.at((bits & acs_redirects) / acs_request_redirect));
}

std::vector<std::string> ports_above(const Root& root, const std::string& address) {
    std::vector<std::string> route = route_to(root, address);
    std::erase(route, address);
    return route;
}

// Storage, NICs, GPUs and other accelerators. A GPU board's own firmware sets ACS above its NVSwitches.
bool moves_data_to_peers(const std::string& pci_class) {
    return std::ranges::any_of(std::array{"0x01", "0x02", "0x03", "0x12"},
                               [&](const char* prefix) { return pci_class.starts_with(prefix); });
}

// If a device has no IOMMU group, the kernel did not enable ACS: the settings above it come from firmware.
// A port with no device below it is skipped, because it sleeps and the kernel sets ACS again on each wake-up.
std::vector<Target> redirecting_ports(const Root& root, const std::string& /*value*/) {
    std::set<std::string> ports, above_translated;
    for (const std::string& address : root.list(pci_folder)) {
        const fs::path device = pci_folder / address;
        const std::string pci_class = root.text(device / "class").value_or("");
        if (pci_class.starts_with("0x0604") || !root.exists(device / "iommu_group")) continue;
        const std::vector<std::string> above = ports_above(root, address);
        if (moves_data_to_peers(pci_class)) ports.insert(above.begin(), above.end());
        if (root.text(device / "iommu_group/type") != "identity")
            above_translated.insert(above.begin(), above.end());
    }
    std::vector<Target> targets;
    for (const std::string& port : ports) {
        if (read_acs_control(root, port).value_or("none") == "none") continue;
        // A switch would mistake a translated address for a physical one.
        const bool translated = above_translated.contains(port);
        targets.push_back({.name = port,
                           .file = "acs:" + port,
                           .wanted = "none",
                           .refusal = translated ? "the IOMMU translates for a device below it" : ""});
    }
    return targets;
}

std::vector<Target> ports_above_dpdk_nics(const Root& root, const std::string& value) {
    std::set<std::string> ports;
    for (const std::string& address : split(value, ",")) {
        if (read_pci_driver(root, address) != "vfio-pci") continue;
        for (const std::string& port : ports_above(root, address)) ports.insert(port);
    }
    std::vector<Target> targets;
    for (const std::string& port : ports) {
        const AcsRegisters acs = read_acs(root, port).value_or(AcsRegisters{});
        if ((acs.capable & ~acs.control & acs_redirects) != 0)
            targets.push_back({port, "acs:" + port, redirect_name(acs.capable)});
    }
    return targets;
}

}  // namespace

std::optional<std::string> read_acs_control(const Root& root, const std::string& port) {
    const auto acs = read_acs(root, port);
    if (!acs || acs->offset == 0) return std::nullopt;
    return redirect_name(acs->control);
}

std::error_code write_acs_control(const Root& root, const std::string& port, const std::string& value) {
    const auto place = static_cast<unsigned>(std::ranges::find(redirect_names, value) - redirect_names.begin());
    if (place == redirect_names.size()) return std::make_error_code(std::errc::invalid_argument);
    return write_acs_redirects(root, port, place * acs_request_redirect);
}

std::vector<Knob> acs_knobs() {
    return {{.name = acs_knob, .targets = redirecting_ports},
            {.name = dpdk_acs_knob, .targets = ports_above_dpdk_nics}};
}

}  // namespace assay::tuning
