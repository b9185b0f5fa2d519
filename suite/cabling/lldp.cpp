#include "suite/cabling/lldp.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include "report/base/clock.h"
#include "report/base/process.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

// From IEEE 802.1AB.
enum LldpType {
    lldp_end = 0,
    lldp_chassis = 1,
    lldp_port = 2,
    lldp_lifetime = 3,
    lldp_port_description = 4,
    lldp_name = 5
};
constexpr char chassis_by_mac = 4, chassis_by_address = 5, port_by_mac = 3, port_by_address = 4,
               port_by_name = 5;

std::string announced_text(std::string_view bytes) {
    return printable(trim(bytes.substr(0, bytes.find('\0'))));
}

// An id starts with a byte that says what it is.
std::string announced_id(std::string_view id, char by_mac, char by_address) {
    if (id[0] != by_mac && id[0] != by_address) return announced_text(id.substr(1));
    std::vector<std::string> bytes;
    for (const char byte : id.substr(1))
        bytes.push_back(fmt::format("{:02x}", static_cast<unsigned char>(byte)));
    return join(bytes, ":");
}

// Bonds, VLANs and bridges would hear their ports' frames again. A container has only virtual ports.
std::vector<std::string> cabled_interfaces(const Root& root) {
    const fs::path net = "sys/class/net";
    std::vector<std::string> names = root.list(net);
    std::erase_if(names, [&](const std::string& name) {
        const auto is_below = [](const std::string& entry) { return entry.starts_with("lower_"); };
        return root.text(net / name / "type") != "1" || std::ranges::any_of(root.list(net / name), is_below);
    });
    const auto is_virtual = [&](const std::string& name) { return !root.exists(net / name / "device"); };
    if (!std::ranges::all_of(names, is_virtual)) std::erase_if(names, is_virtual);
    return names;
}

Descriptor lldp_socket(const std::string& interface) {
    // With protocol 0 it receives nothing until it is bound, and so nothing from other ports.
    Descriptor socket(::socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int index = static_cast<int>(if_nametoindex(interface.c_str()));
    const sockaddr_ll address{.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_LLDP), .sll_ifindex = index};
    const packet_mreq group{index, PACKET_MR_MULTICAST, ETH_ALEN, {0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e}};
    if (!socket || setsockopt(socket.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &group, sizeof group) != 0 ||
        bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw std::system_error(last_error());
    return socket;
}

void take_frames(const Descriptor& socket, std::map<std::string, LldpNeighbour>& heard) {
    constexpr int most_frames = 1000;
    std::array<char, 9000> frame{};
    for (int count = 0; count < most_frames; ++count) {
        const ssize_t size = recv(socket.get(), frame.data(), frame.size(), 0);
        // A port that was down reports that once, ahead of its frames.
        if (size < 0 && errno != ENETDOWN) return;
        if (size < 0) continue;
        if (const auto neighbour = parse_lldp({frame.data(), static_cast<std::size_t>(size)}))
            heard[neighbour->chassis] = *neighbour;
    }
}

}  // namespace

std::optional<LldpNeighbour> parse_lldp(std::string_view payload) {
    std::map<unsigned, std::string_view> values;
    while (payload.size() >= 2) {
        const unsigned head =
            (unsigned{static_cast<unsigned char>(payload[0])} << 8U) | static_cast<unsigned char>(payload[1]);
        const unsigned type = head >> 9U, size = head & 511U;
        if (type == lldp_end) break;
        if (payload.size() < size + 2) return std::nullopt;
        values.emplace(type, payload.substr(2, size));
        payload.remove_prefix(size + 2);
    }
    // A lifetime of 0 takes an earlier announcement back, and has no names.
    if (values[lldp_chassis].size() < 2 || values[lldp_port].size() < 2 ||
        values[lldp_lifetime].find_first_not_of('\0') == std::string_view::npos)
        return std::nullopt;
    // Some switches identify a port by a number or an address, and give its name as its description.
    const std::string description = announced_text(values[lldp_port_description]);
    const bool is_named = values[lldp_port][0] == port_by_name || description.empty();
    return LldpNeighbour{
        announced_id(values[lldp_chassis], chassis_by_mac, chassis_by_address),
        announced_text(values[lldp_name]),
        is_named ? announced_id(values[lldp_port], port_by_mac, port_by_address) : description};
}

LldpListener::LldpListener() : start_(now()) {
    for (const std::string& name : cabled_interfaces(Root())) {
        try {
            ports_.push_back({name, lldp_socket(name)});
        } catch (const std::system_error& error) {
            problem_ = fmt::format("LLDP cannot be heard on {}: {}", name, error.code().message());
        }
    }
}

std::map<std::string, LldpNeighbour> LldpListener::neighbours(double seconds, int stop) {
    for (;;) {
        std::vector<pollfd> awaited;
        for (Port& port : ports_) {
            take_frames(port.socket, port.heard);
            if (port.heard.empty() && Root().text("sys/class/net/" + port.name + "/carrier") == "1")
                awaited.push_back({port.socket.get(), POLLIN, 0});
        }
        if (awaited.empty() || now() >= start_ + seconds) break;
        if (stop >= 0) awaited.push_back({stop, POLLIN, 0});
        wait_for(awaited, start_ + seconds - now());
        if (stop >= 0 && awaited.back().revents != 0) break;
    }
    std::map<std::string, LldpNeighbour> found;
    for (const Port& port : ports_) {
        if (port.heard.size() == 1) found[port.name] = port.heard.begin()->second;
    }
    return found;
}

void LldpListener::add_to(Health& health, double seconds, int stop) {
    const std::map<std::string, LldpNeighbour> heard = neighbours(seconds, stop);
    const ReadStatus status = problem_        ? ReadStatus::unread
                              : heard.empty() ? ReadStatus::absent
                                              : ReadStatus::read;
    health.sources.push_back({"lldp", status, status, problem_});
    for (const auto& [name, neighbour] : heard) {
        auto port = std::ranges::find(health.ports, name, &PortHealth::name);
        if (port == health.ports.end()) port = health.ports.insert(port, {.name = name, .linked = true});
        port->neighbour = neighbour;
    }
}

}  // namespace assay::suite
