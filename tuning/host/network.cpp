#include "tuning/host/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

namespace assay::tuning {
namespace {

std::uint32_t address_in(const sockaddr* generic) {
    sockaddr_in address{};
    std::memcpy(&address, generic, sizeof address);
    return address.sin_addr.s_addr;
}

}  // namespace

// A copy, as inet_ntoa's next call overwrites its text.
std::string dotted_quad(std::uint32_t address) { return inet_ntoa({address}); }

std::string Interface::subnet() const {
    return fmt::format("{}/{}", dotted_quad(address & mask), std::popcount(mask));
}

int Interface::mtu() const {
    ifreq request{};
    return interface_ioctl(name, SIOCGIFMTU, request) ? request.ifr_mtu : 0;
}

bool interface_ioctl(const std::string& name, unsigned long call, ifreq& request) {
    const Descriptor handle(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    return ioctl(handle.get(), call, &request) == 0;
}

std::vector<Interface> list_interfaces(Links links) {
    std::vector<Interface> interfaces;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) return interfaces;
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
            (links == Links::up && (entry->ifa_flags & IFF_UP) == 0))
            continue;
        interfaces.push_back({entry->ifa_name, address_in(entry->ifa_addr), address_in(entry->ifa_netmask)});
    }
    freeifaddrs(list);
    return interfaces;
}

std::optional<std::uint32_t> resolve_host(const std::string& host) {
    const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return std::nullopt;
    const std::uint32_t address = address_in(found->ai_addr);
    freeaddrinfo(found);
    return address;
}

std::optional<Interface> find_interface(const std::string& name_or_subnet) {
    const auto parts = split(name_or_subnet, "/");
    const int bits = parts.size() == 2 ? parse_number<int>(parts[1]).value_or(0) : 0;
    in_addr network{};
    const bool is_subnet = bits > 0 && bits <= 32 && inet_pton(AF_INET, parts[0].c_str(), &network) == 1;
    const Interface subnet{"", network.s_addr, is_subnet ? htonl(~0U << static_cast<unsigned>(32 - bits)) : 0};
    for (const Interface& interface : list_interfaces()) {
        if (is_subnet ? subnet.reaches(interface.address) : interface.name == name_or_subnet) return interface;
    }
    return std::nullopt;
}

Descriptor socket_towards(std::uint32_t address) {
    Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_in end{.sin_family = AF_INET, .sin_port = htons(9), .sin_addr = {address}};
    return connect(handle.get(), reinterpret_cast<sockaddr*>(&end), sizeof end) == 0 ? std::move(handle)
                                                                                     : Descriptor();
}

std::optional<Interface> interface_towards(std::uint32_t address) {
    sockaddr_in end{};
    socklen_t size = sizeof end;
    if (getsockname(socket_towards(address).get(), reinterpret_cast<sockaddr*>(&end), &size) != 0)
        return std::nullopt;
    for (const Interface& interface : list_interfaces()) {
        if (interface.address == end.sin_addr.s_addr) return interface;
    }
    return std::nullopt;
}

std::vector<std::string> with_uppers(const Root& root, const std::string& nic) {
    constexpr std::string_view prefix = "upper_";
    std::vector<std::string> stack{nic};
    for (std::size_t i = 0; i < stack.size(); ++i) {
        for (const std::string& entry : root.list("sys/class/net/" + stack[i])) {
            if (entry.starts_with(prefix) && std::ranges::count(stack, entry.substr(prefix.size())) == 0)
                stack.push_back(entry.substr(prefix.size()));
        }
    }
    return stack;
}

std::optional<std::string> default_route_interface(const Root& root) {
    std::map<std::int64_t, std::string> by_metric;
    for (const std::string& line : split(root.text("proc/net/route").value_or(""), "\n")) {
        const std::vector<std::string> row = split(line, " \t");
        if (row.size() >= 8 && row[7] == "00000000")
            by_metric.emplace(parse_number<std::int64_t>(row[6]).value_or(0), row[0]);
    }
    return by_metric.empty() ? std::nullopt : std::optional(by_metric.begin()->second);
}

std::optional<std::string> rdma_interface(const Root& root, const std::string& device, int port) {
    const fs::path folder = "sys/class/infiniband/" + device;
    if (auto name = root.text(folder / "ports" / std::to_string(port) / "gid_attrs/ndevs/0")) return name;
    for (const std::string& name : root.list(folder / "device/net")) {
        if (root.number(folder / "device/net" / name / "dev_port").value_or(0) == port - 1) return name;
    }
    return std::nullopt;
}

}  // namespace assay::tuning
