#pragma once

#include <net/if.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace assay {

std::string dotted_quad(std::uint32_t address);

// An IPv4 address of one of this machine's interfaces, in network byte order.
struct Interface {
    std::string name;
    std::uint32_t address = 0;
    std::uint32_t mask = 0;

    bool reaches(std::uint32_t other) const { return ((other ^ address) & mask) == 0; }
    std::string subnet() const;
    int mtu() const;
};

// One of the kernel's calls about an interface. Its socket is only a handle, never bound or connected.
bool interface_ioctl(const std::string& name, unsigned long call, ifreq& request);

enum class Links { up, all };
std::vector<Interface> list_interfaces(Links links = Links::up);
std::optional<std::uint32_t> resolve_host(const std::string& host);
// By its name, or by a subnet such as 10.1.0.0/16.
std::optional<Interface> find_interface(const std::string& name_or_subnet);
// The one that packets to `address` would leave by. Sends none.
std::optional<Interface> interface_towards(std::uint32_t address);

}  // namespace assay
