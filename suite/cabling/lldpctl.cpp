#include <fmt/core.h>

#include "report/base/text.h"
#include "suite/cabling/readers.h"

namespace assay::suite {
namespace {

using LldpValues = std::map<std::string, std::string>;

std::string first_value(const LldpValues& values, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        if (values.contains(key)) return values.at(key);
    }
    return "";
}

}  // namespace

void add_lldp_link(const std::string& host, const Nic& nic, const std::string& rail,
                   const LldpNeighbour& neighbour, Cabling& cabling) {
    // The ports of a bond share one MAC address.
    const std::string id = host + " " + nic.name;
    cabling.adapters.push_back(
        {.guid = id, .description = nic.mac.value_or(""), .host = host, .device = nic.name});
    cabling.switches.push_back({.guid = neighbour.chassis, .description = neighbour.name});
    cabling.links.push_back({.a = {.guid = id},
                             .b = {.port = neighbour.port, .guid = neighbour.chassis},
                             .layer = LinkLayer::ethernet,
                             .rail = rail});
}

// lldp.eth0.chassis.name=leaf1. An interface's name may hold dots.
void read_lldpctl(TextFile& text, const std::string& host, Cabling& cabling) {
    std::map<std::string, LldpValues> interfaces;
    std::map<std::string, int> neighbours;
    for (std::string whole; text.next_line(whole);) {
        const std::string line = trim(whole);
        const auto equals = line.find('=');
        if (!line.starts_with("lldp.") || equals == std::string::npos) continue;
        const std::string key = line.substr(5, equals - 5);
        if (key.ends_with(".via")) ++neighbours[key.substr(0, key.size() - 4)];
        const auto part = std::min(key.find(".chassis."), key.find(".port."));
        if (part != std::string::npos)
            interfaces[key.substr(0, part)].emplace(key.substr(part + 1), line.substr(equals + 1));
    }
    for (const auto& [name, values] : interfaces) {
        const LldpNeighbour neighbour{
            first_value(values,
                        {"chassis.mac", "chassis.local", "chassis.ip", "chassis.ifname", "chassis.name"}),
            first_value(values, {"chassis.name"}),
            first_value(values, {"port.ifname", "port.descr", "port.local", "port.mac"})};
        if (neighbours[name] > 1) {
            cabling.unread.push_back(
                fmt::format("{} {} has several LLDP neighbours, so its switch is not known", host, name));
        } else if (!neighbour.chassis.empty()) {
            add_lldp_link(host, {.name = name}, name, neighbour, cabling);
        }
    }
}

}  // namespace assay::suite
