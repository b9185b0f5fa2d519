#include "tuning/host/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/ioctl.h>

#include <bit>
#include <cstring>

#include "report/record/text.h"
#include "tuning/host/files.h"

namespace assay {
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

std::optional<Interface> interface_towards(std::uint32_t address) {
    const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_in end{.sin_family = AF_INET, .sin_port = htons(9), .sin_addr = {address}};
    socklen_t size = sizeof end;
    auto* generic = reinterpret_cast<sockaddr*>(&end);
    if (connect(handle.get(), generic, size) != 0 || getsockname(handle.get(), generic, &size) != 0)
        return std::nullopt;
    for (const Interface& interface : list_interfaces()) {
        if (interface.address == end.sin_addr.s_addr) return interface;
    }
    return std::nullopt;
}

}  // namespace assay
