#pragma once

#include <functional>

#include "suite/layer.h"
#include "tuning/host/root.h"

// Gives every port the chance to have a link before the machine is measured.
namespace assay::suite {

enum class RocePeers { none, other_hosts };

// Brings an Ethernet port up without making it send anything. RoCE v2 finds even its own GID through the IP
// stack, so a RoCE port gets a link-local IPv6 address. It takes part in neighbour discovery, which announces
// one multicast group, only if other hosts must reach it.
void bring_port_up(const Root& root, const std::string& nic, RocePeers peers);
// The Ethernet ports that are down, and belong to no other interface.
std::vector<std::string> down_ports(const Root& root);

// A port or driver whose link may still come up. There is no portable way to tell link training from a missing
// cable.
struct PendingLink {
    std::string name;
    double timeout = 0;  // Seconds.
};
std::vector<PendingLink> pending_links(const Root& root);

// Brings ports up as they appear, and waits until each has a link or has timed out. Calls `say` with a message
// that lists the ports it waits for.
void await_links(const Root& root, RocePeers peers, const std::function<void(const std::string&)>& say);

}  // namespace assay::suite
