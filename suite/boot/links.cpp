#include "suite/boot/links.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "report/base/clock.h"
#include "tuning/host/network.h"
#include "tuning/knobs/nic.h"

namespace assay::suite {
namespace {

// Most servers have an unplugged Ethernet port, so most boots wait for the whole Ethernet timeout. Fast optical
// links can take a minute to train.
constexpr double ethernet_timeout = 30;
constexpr double fabric_timeout = 120;

std::vector<std::string> ethernet_ports(const Root& root) {
    std::vector<std::string> nics = root.list(net_folder);
    std::erase_if(nics, [&](const std::string& nic) {
        return root.text(net_folder / nic / "type") != "1" || !root.exists(net_folder / nic / "device");
    });
    return nics;
}

bool is_port_up(const Root& root, const std::string& nic) {
    const std::string flags = root.text(net_folder / nic / "flags").value_or("0");
    return (std::strtoul(flags.c_str(), nullptr, 16) & IFF_UP) != 0;
}

bool has_rdma(const Root& root, const std::string& nic) {
    return !root.list(net_folder / nic / "device/infiniband").empty();
}

void add_infiniband_links(const Root& root, std::vector<PendingLink>& pending) {
    for (const std::string& device : root.list("sys/class/infiniband")) {
        const fs::path ports = fs::path("sys/class/infiniband") / device / "ports";
        for (const std::string& port : root.list(ports)) {
            const auto is = [&](const char* file, const char* value) {
                return root.text(ports / port / file).value_or("").ends_with(value);
            };
            if (!is("link_layer", "InfiniBand") || !is("state", " DOWN")) continue;
            // Any other state is Polling or a step of training.
            const bool is_idle = is("phys_state", " Disabled");
            pending.push_back(
                {fmt::format("{}:{}", device, port), is_idle ? ethernet_timeout : fabric_timeout});
        }
    }
}

// An adapter is bound to its driver while its firmware starts, and shows its ports only after that.
void add_starting_drivers(const Root& root, std::vector<PendingLink>& pending) {
    for (const std::string& address : root.list(pci_folder)) {
        const fs::path device = pci_folder / address;
        if (!root.link_name(device / "driver") || !root.list(device / "infiniband").empty()) continue;
        const std::string kind = root.text(device / "class").value_or("");
        if (kind.starts_with("0x0207")) {
            pending.push_back({address, fabric_timeout});
        } else if (kind.starts_with("0x0200") && interfaces_of(root, address).empty()) {
            pending.push_back({address, ethernet_timeout});
        }
    }
}

}  // namespace

void bring_port_up(const Root& root, const std::string& nic, RocePeers peers) {
    const bool is_roce = has_rdma(root, nic);
    const fs::path ipv6 = "proc/sys/net/ipv6/conf";
    // A port that comes back from DPDK is a new interface, and takes the defaults. Where DHCP is asked for,
    // systemd-networkd talks to routers itself.
    for (const char* setting : {"accept_ra", "router_solicitations", "accept_dad", "dad_transmits"})
        std::ignore = root.write(ipv6 / nic / setting, "0");
    std::ignore = root.write(ipv6 / "default/accept_ra", "0");
    std::ignore = root.write(ipv6 / nic / "disable_ipv6", is_roce ? "0" : "1");

    // The names in a captured tree must never reach this machine's NICs.
    ifreq request{};
    if (!root.is_live() || !interface_ioctl(nic, SIOCGIFFLAGS, request)) return;
    const int silence = is_roce && peers == RocePeers::none ? IFF_NOARP : 0;
    request.ifr_flags = static_cast<short>(request.ifr_flags | IFF_UP | silence);
    interface_ioctl(nic, SIOCSIFFLAGS, request);
}

std::vector<std::string> down_ports(const Root& root) {
    std::vector<std::string> nics = ethernet_ports(root);
    std::erase_if(nics, [&](const std::string& nic) {
        return is_port_up(root, nic) || root.exists(net_folder / nic / "master");
    });
    return nics;
}

std::vector<PendingLink> pending_links(const Root& root) {
    std::vector<PendingLink> pending;
    for (const std::string& nic : ethernet_ports(root)) {
        if (is_port_up(root, nic) && root.text(net_folder / nic / "carrier") != "1")
            pending.push_back({nic, has_rdma(root, nic) ? fabric_timeout : ethernet_timeout});
    }
    add_infiniband_links(root, pending);
    add_starting_drivers(root, pending);
    return pending;
}

void await_links(const Root& root, RocePeers peers, const std::function<void(const std::string&)>& say) {
    const double start = now();
    // Whether each port had RDMA when it was brought up. The RDMA driver can load after the NIC's driver.
    std::map<std::string, bool> raised;
    std::map<std::string, double> first_seen;
    for (bool said = false;; usleep(250000)) {
        for (const std::string& nic : down_ports(root)) {
            if (raised.emplace(nic, has_rdma(root, nic)).second) bring_port_up(root, nic, peers);
        }
        for (auto& [nic, had_rdma] : raised) {
            if (had_rdma || !has_rdma(root, nic)) continue;
            had_rdma = true;
            bring_port_up(root, nic, peers);
        }
        std::vector<std::string> awaited;
        for (const auto& [name, timeout] : pending_links(root)) {
            if (now() < first_seen.emplace(name, now()).first->second + timeout) awaited.push_back(name);
        }
        // The ports of a late driver get their full time, but a device that comes and goes must not delay the
        // run for ever.
        if (awaited.empty() || now() > start + 2 * fabric_timeout) return;
        if (!std::exchange(said, true)) say("Waiting for a link on " + shorten(join(awaited, ", "), 200) + ".");
    }
}

}  // namespace assay::suite
