#include "suite/inventory/rails.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "tuning/host/network.h"

namespace assay::suite {
namespace {

// "0000:05:00" of "0000:05:00.1"
std::string card_of(const RdmaPort& port) {
    const std::string address = port.address.value_or("");
    return address.substr(0, address.find('.'));
}

std::string adapter_model(const Inventory& inventory, const RdmaPort& port) {
    const auto device = std::ranges::find(inventory.pci, port.address.value_or(""), &PciDevice::address);
    return device == inventory.pci.end() ? "" : device->vendor_id + ":" + device->device_id;
}

// B200 and B300 boards reach their NVSwitches through a ConnectX-7, some of whose functions say so in their
// VPD. Only root may read that, but no ConnectX-7 for a network has four InfiniBand functions.
bool manages_nvswitches(const Root* root, const Inventory& inventory, const RdmaPort& port) {
    if (!port.address || port.link_layer == "Ethernet") return false;
    const std::string model = adapter_model(inventory, port);
    if (!model.starts_with("15b3:")) return false;
    int functions = 0;
    bool vpd_was_read = false;
    for (const RdmaPort& other : inventory.rdma_ports) {
        if (card_of(other) != card_of(port) || adapter_model(inventory, other) != model) continue;
        ++functions;
        const MaybeText vpd =
            root != nullptr ? root->text("sys/bus/pci/devices/" + *other.address + "/vpd") : std::nullopt;
        if (vpd && contains(*vpd, "SMDL=SW_MNG")) return true;
        vpd_was_read = vpd_was_read || vpd.has_value();
    }
    return !vpd_was_read && model == "15b3:1021" && functions == 4;
}

// Azure's fabric is InfiniBand. The NIC behind its accelerated networking shows as a RoCE port, and its own
// images name that mlx5_an0.
bool is_accelerated_nic(const Machine& machine, const RdmaPort& port) {
    return port.device.starts_with("mlx5_an") || port.device.starts_with("mlx4_an") ||
           (machine.node.platform.provider == "azure" && port.link_layer == "Ethernet");
}

bool carries_default_route(const Root* root, const RdmaPort& port) {
    const MaybeText route = root != nullptr ? default_route_interface(*root) : std::nullopt;
    return route && port.interface && std::ranges::count(with_uppers(*root, *port.interface), *route) > 0;
}

// The fabric is the kind of adapter with the highest total link rate. Ethernet ports of another kind, or with
// the default route, lead to users or storage. A low rate alone never excludes a port, because a rail that
// trained to a lower speed must be reported.
void leave_out_front_end(const Root* root, Inventory& inventory) {
    const auto kind_of = [&](const RdmaPort& port) {
        return port.link_layer == "Ethernet" ? "Ethernet " + adapter_model(inventory, port) : "";
    };
    struct Kind {
        std::int64_t bits_per_second = 0;
        int links = 0;
    };
    std::map<std::string, Kind> kinds;
    for (const RdmaPort& port : inventory.rdma_ports) {
        if (!port.is_rail() || !port.has_link()) continue;
        if (port.link_layer == "Ethernet" && carries_default_route(root, port)) continue;
        kinds[kind_of(port)].bits_per_second += port.bits_per_second.value_or(0);
        ++kinds[kind_of(port)].links;
    }
    if (kinds.empty()) return;
    const auto& [fabric, size] =
        *std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.bits_per_second; });
    if (!fabric.empty() && size.links < 2) return;  // A single Ethernet port is not a fabric.
    for (RdmaPort& port : inventory.rdma_ports) {
        if (!port.is_rail() || port.link_layer != "Ethernet") continue;
        if (kind_of(port) != fabric || carries_default_route(root, port)) port.left_out = NoRail::front_end;
    }
}

bool port_matches(const RdmaPort& port, const std::string& pattern) {
    const auto is = [&](const std::string& name) {
        return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    };
    const std::string address = port.address.value_or("");
    return lower(pattern) == "all" || is(port.device) || is(port.name()) || is(port.interface.value_or("")) ||
           is(address) || (address.starts_with("0000:") && is(address.substr(5)));
}

}  // namespace

void find_rails(const Root* root, Machine& machine) {
    Inventory& inventory = machine.inventory;
    for (RdmaPort& port : inventory.rdma_ports) {
        // hwloc's XML has no link layer.
        if (adapter_model(inventory, port).starts_with("1d0f:efa")) port.link_layer = "Unknown";
        if (is_accelerated_nic(machine, port)) port.left_out = NoRail::accelerated_nic;
        if (manages_nvswitches(root, inventory, port)) port.left_out = NoRail::nvswitch_management;
    }
    leave_out_front_end(root, inventory);
}

std::vector<std::string> choose_rails(const std::vector<std::string>& patterns, Inventory& inventory) {
    if (patterns.empty()) return {};
    std::vector<std::string> linked;
    for (RdmaPort& port : inventory.rdma_ports) {
        if (port.has_link()) linked.push_back(port.name());
        const auto matches = [&](const std::string& pattern) { return port_matches(port, pattern); };
        if (std::ranges::any_of(patterns, matches)) {
            port.left_out.reset();
        } else if (!port.left_out) {
            port.left_out = NoRail::not_chosen;
        }
    }
    std::vector<std::string> problems;
    for (const std::string& pattern : patterns) {
        const auto serves = [&](const RdmaPort& port) {
            return port.has_link() && port_matches(port, pattern);
        };
        if (std::ranges::any_of(inventory.rdma_ports, serves)) continue;
        problems.push_back(fmt::format(
            "--ports: no RDMA port with a link matches '{}'. {}", pattern,
            linked.empty() ? "This machine has none; check its cables and drivers, or leave --ports out."
                           : "Choose among " + join(linked, ", ") + "."));
    }
    return problems;
}

std::vector<RdmaPort> ports_by_place(const Inventory& inventory) {
    std::vector<RdmaPort> ports = inventory.rdma_ports;
    std::ranges::stable_sort(ports, {}, [](const RdmaPort& port) {
        return std::tuple(port.address.value_or("").size(), port.address);
    });
    return ports;
}

}  // namespace assay::suite
