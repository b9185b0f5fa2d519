#include "suite/boot/fabric.h"

#include <unistd.h>

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/retry.h"
#include "suite/inventory/inventory.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

void configure_network(const std::map<std::string, std::string>& files) {
    const fs::path folder = "/run/systemd/network";
    fs::create_directories(folder);
    for (const auto& [name, text] : files) replace_file(folder / name, text);
    run_command({{"systemctl", "reload-or-restart", "systemd-networkd"}}, 120);
    run_command({{"systemctl", "start", "systemd-resolved"}}, 120);
}

// How the rail differs from its settings. Empty if it matches them.
std::string rail_shortfall(const Rail& rail, const std::string& interface) {
    const Root root;
    const fs::path folder = "sys/class/net/" + interface;
    if (root.text(folder / "carrier") != "1") return "has no link; check its cable and its switch port";
    // A bond has a link as long as one of its ports has.
    for (std::vector<fs::path> below{folder}; !below.empty();) {
        const fs::path link = below.back();
        below.pop_back();
        if (root.text(link / "carrier") != "1") return "has no link on " + link.filename().string().substr(6);
        for (const std::string& entry : root.list(link)) {
            if (entry.starts_with("lower_")) below.push_back(link / entry);
        }
    }
    if (!rail.address.empty() && !find_interface(interface)) return "got no address";
    const int mtu = root.number<int>(folder / "mtu").value_or(0);
    return rail.mtu > mtu ? fmt::format("has an MTU of {}, as its NIC refuses {}", mtu, *rail.mtu) : "";
}

// NVIDIA's own subnet manager configures these ports.
bool leads_to_nvswitches(const Root& root, const std::string& device) {
    return std::ranges::any_of(read_machine({.root = root / ""}).inventory.rdma_ports,
                               [&](const RdmaPort& port) {
                                   return port.device == device && port.left_out == NoRail::nvswitch_management;
                               });
}

// The GUIDs of the fabric's InfiniBand ports in this state.
std::vector<std::string> ports_in(const Root& root, const std::string& state) {
    std::vector<std::string> guids;
    for (const std::string& device : root.list("sys/class/infiniband")) {
        const fs::path ports = fs::path("sys/class/infiniband") / device / "ports";
        for (const std::string& port : root.list(ports)) {
            const bool waits = root.text(ports / port / "link_layer") == "InfiniBand" &&
                               root.text(ports / port / "state").value_or("").ends_with(" " + state);
            // The second half of a port's first GID is its GUID.
            const auto groups = split(root.text(ports / port / "gids/0").value_or(""), ":");
            if (waits && groups.size() == 8 && !leads_to_nvswitches(root, device))
                guids.push_back("0x" + join({groups.begin() + 4, groups.end()}, ""));
        }
    }
    return guids;
}

}  // namespace

std::vector<std::string> bring_up(const std::vector<Rail>& rails, std::vector<std::string>& problems) {
    if (!Root().list("sys/class/infiniband").empty()) run_command({{"modprobe", "ib_ipoib"}}, 60);
    run_command({{"udevadm", "settle"}}, 130);
    const std::vector<Nic> nics = read_machine().inventory.nics;
    RailFiles files;
    std::vector<std::pair<Rail, std::string>> made;
    for (const Rail& rail : rails) {
        try {
            made.emplace_back(rail, files.add(rail, nics));
        } catch (const InputError& error) {
            problems.push_back(fmt::format("rail: {}", error.what()));
        }
    }
    configure_network(files.files());

    std::vector<std::string> subnets;
    const double end = now() + 90;
    for (const auto& [rail, interface] : made) {
        while (!rail_shortfall(rail, interface).empty() && now() < end) usleep(250000);
        const auto found = find_interface(interface);
        if (const std::string shortfall = rail_shortfall(rail, interface); !shortfall.empty()) {
            problems.push_back(fmt::format("rail: {} {}.", join(rail.nics, "+"), shortfall));
        } else if (found && std::ranges::count(subnets, found->subnet()) == 0) {
            subnets.push_back(found->subnet());
        }
    }
    return subnets;
}

void start_dhcp() {
    configure_network({{"50-wired.network", dhcp_everywhere()}});
    run_command({{"/usr/lib/systemd/systemd-networkd-wait-online", "--any", "--ipv4", "--timeout=60"}}, 70);
}

void stop_network() {
    run_command({{"systemctl", "stop", "systemd-networkd.socket", "systemd-networkd", "systemd-resolved"}},
                120);
}

void end_dhcp() {
    stop_network();
    fs::remove("/run/systemd/network/50-wired.network");
}

std::vector<std::string> unmanaged_ports(const Root& root) { return ports_in(root, "INIT"); }

void await_subnet_manager(double seconds) {
    // A manager takes a port from INIT through ARMED to ACTIVE.
    const auto is_awaited = [] {
        return !unmanaged_ports(Root()).empty() || !ports_in(Root(), "ARMED").empty();
    };
    retry(every(1, seconds), [&] { return !is_awaited(); });
}

std::list<Process> start_subnet_managers() {
    std::list<Process> managers;
    await_subnet_manager(20);  // A site's own subnet manager sweeps every ten seconds.
    for (const std::string& guid : unmanaged_ports(Root())) {
        const auto still_waits = [&] { return std::ranges::count(unmanaged_ports(Root()), guid) > 0; };
        if (!still_waits()) continue;
        run_command({{"modprobe", "ib_umad"}}, 60);
        managers.emplace_back(Command{.arguments = {"opensm", "--guid", guid, "--log_file", "/dev/null"},
                                      .output_file = "/dev/null"});
        retry(every(1, 60), [&] { return !still_waits(); });
        sleep(2);  // For the sweep to reach this node's other ports.
    }
    return managers;
}

}  // namespace assay::suite
