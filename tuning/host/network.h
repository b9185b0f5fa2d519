#pragma once

#include <net/if.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tuning/host/root.h"

namespace assay::tuning {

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

// An ioctl on a network interface. Its socket is only a handle, never bound or connected.
bool interface_ioctl(const std::string& name, unsigned long call, ifreq& request);

enum class Links { up, all };
std::vector<Interface> list_interfaces(Links links = Links::up);
std::optional<std::uint32_t> resolve_host(const std::string& host);
// By its name, or by a subnet such as 10.1.0.0/16.
std::optional<Interface> find_interface(const std::string& name_or_subnet);
// A socket that is connected to `address`, and has sent nothing.
Descriptor socket_towards(std::uint32_t address);
// The interface that packets to `address` would leave by. Sends none.
std::optional<Interface> interface_towards(std::uint32_t address);

// A NIC, and the bonds, VLANs and bridges on top of it.
std::vector<std::string> with_uppers(const Root& root, const std::string& nic);
// The interface of the IPv4 default route with the lowest metric.
std::optional<std::string> default_route_interface(const Root& root);
// The interface that shares its link with that port of an RDMA device: RoCE's NIC, or IPoIB's.
std::optional<std::string> rdma_interface(const Root& root, const std::string& device, int port);

}  // namespace assay::tuning
