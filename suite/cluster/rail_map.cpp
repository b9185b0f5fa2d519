#include "suite/cluster/rail_map.h"

#include "suite/inventory/rails.h"

namespace assay::suite {
namespace {

using RdmaPorts = std::vector<RdmaPort>;

// Includes the ports without a link, so that the others keep their positions.
RdmaPorts rail_ports(const Inventory& inventory, bool efa) {
    RdmaPorts ports = ports_by_place(inventory);
    std::erase_if(ports, [&](const RdmaPort& port) { return !port.is_rail() || port.is_efa() != efa; });
    return ports;
}

std::ptrdiff_t links_among(const RdmaPorts& ports) { return std::ranges::count_if(ports, &RdmaPort::has_link); }

// For each port of `model`, the one of `ports` in that place, or null. Identical machines are matched by PCI
// address, VMs by the order of their ports, and differing machines by the order of the ports that have a link.
std::vector<const RdmaPort*> ports_in_places(const RdmaPorts& model, const RdmaPorts& ports) {
    std::vector<const RdmaPort*> placed(model.size());
    const auto place_of = [&](const RdmaPort& port) {
        return std::ranges::find_if(model,
                                    [&](const RdmaPort& other) {
                                        return port.address && other.address == port.address &&
                                               other.port == port.port;
                                    }) -
               model.begin();
    };
    const bool by_address = std::ranges::all_of(
        ports, [&](const RdmaPort& port) { return !port.has_link() || place_of(port) < std::ssize(model); });
    std::ptrdiff_t next = 0;
    for (const RdmaPort& port : ports) {
        if (!by_address && ports.size() != model.size()) {
            if (!port.has_link()) continue;
            while (next < std::ssize(model) && !model[next].has_link()) ++next;
        }
        const std::ptrdiff_t place = by_address ? place_of(port) : next++;
        if (place < std::ssize(model) && model[place].link_layer == port.link_layer) placed[place] = &port;
    }
    return placed;
}

}  // namespace

RailMap map_rails(const std::map<std::string, const Inventory*>& hosts, bool efa, std::size_t least_hosts) {
    RailMap map{.use = {.efa = efa}};
    std::map<std::string, RdmaPorts> ports;
    RdmaPorts model;
    for (const auto& [host, inventory] : hosts) {
        ports[host] = rail_ports(*inventory, efa);
        if (links_among(ports[host]) > links_among(model)) model = ports[host];
        for (const RdmaPort& port : inventory->rdma_ports)
            map.use.others_left_out = map.use.others_left_out || (port.has_link() && port.left_out);
    }
    std::map<std::string, std::vector<const RdmaPort*>> placed;
    for (const auto& [host, own] : ports) placed[host] = ports_in_places(model, own);

    const auto is_linked = [](const RdmaPort* port) { return port != nullptr && port->has_link(); };
    for (std::size_t place = 0; place < model.size(); ++place) {
        const auto linked =
            std::ranges::count_if(placed, [&](const auto& host) { return is_linked(host.second[place]); });
        if (static_cast<std::size_t>(linked) < least_hosts) continue;
        map.use.ports.push_back(model[place].name());
        for (const auto& [host, own] : placed) {
            const RdmaPort* port = own[place];
            map.use.other_hosts[host].push_back(is_linked(port) ? port->name() : "");
            if (!is_linked(port))
                map.unlinked.push_back(host + "/" + (port != nullptr ? *port : model[place]).name());
        }
    }
    std::erase_if(map.use.other_hosts, [&](const auto& host) { return host.second == map.use.ports; });
    return map;
}

}  // namespace assay::suite
