#pragma once

#include <functional>

#include "suite/layer.h"
#include "tuning/host/root.h"

// Gives every port the chance to have a link before the machine is measured.
namespace assay::suite {

enum class RocePeers { none, other_hosts };

// Raises an Ethernet port without making it send anything. RoCE v2 finds even its own GID through the IP
// stack, so such a port gets a link-local IPv6 address. Only for other hosts to reach it does it take part in
// neighbour discovery, and so announce one multicast group.
void raise_port(const Root& root, const std::string& nic, RocePeers peers);
// The Ethernet ports that are down, and belong to no other interface.
std::vector<std::string> lowered_ports(const Root& root);

// A port, or a driver, that may yet give a link. No portable sign tells training from a missing cable.
struct PendingLink {
    std::string name;
    double timeout = 0;  // Seconds.
};
std::vector<PendingLink> pending_links(const Root& root);

// Raises ports as they appear, until each has a link or its timeout has passed. Tells `say` what it waits for.
void await_links(const Root& root, RocePeers peers, const std::function<void(const std::string&)>& say);

}  // namespace assay::suite
