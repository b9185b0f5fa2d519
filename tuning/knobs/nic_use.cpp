// Which NICs the machine cannot do without.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/base/process.h"
#include "tuning/host/mounts.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

std::vector<std::vector<std::string>> rows_of(const Root& root, const char* file, std::size_t least_columns) {
    std::vector<std::vector<std::string>> rows;
    for (const std::string& line : split(root.text(file).value_or(""), "\n")) {
        if (auto row = split(line, " \t"); row.size() >= least_columns) rows.push_back(std::move(row));
    }
    return rows;
}

std::set<std::string> default_routes(const Root& root) {
    std::set<std::string> nics;
    for (const auto& row : rows_of(root, "proc/net/route", 8)) {
        if (row[7] == "00000000") nics.insert(row[0]);
    }
    for (const auto& row : rows_of(root, "proc/net/ipv6_route", 10)) {
        if (row[1] == "00") nics.insert(row[9]);
    }
    return nics;
}

// /proc prints each 32 bits of an address as the number that they make in this machine's byte order.
std::vector<std::uint32_t> address_words(const std::string& end) {
    std::vector<std::uint32_t> words(std::min(end.find(':'), end.size()) / 8);
    for (std::size_t i = 0; i < words.size(); ++i) std::from_chars(&end[8 * i], &end[8 * i + 8], words[i], 16);
    if (words.size() == 4 && words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff)) return {words[3]};
    return words;
}

std::set<std::string> connected(const Root& root) {
    std::set<std::string> nics;
    const std::vector<Interface> interfaces = root.is_live() ? list_interfaces() : std::vector<Interface>();
    const auto add = [&](const Interface& found) { nics.insert(found.name.substr(0, found.name.find(':'))); };
    const auto ipv6_addresses = rows_of(root, "proc/net/if_inet6", 6);
    for (const char* file : {"proc/net/tcp", "proc/net/tcp6", "proc/net/udp", "proc/net/udp6"}) {
        for (const auto& row : rows_of(root, file, 4)) {
            const auto near = address_words(row[1]);
            const auto far = address_words(row[2]);
            if (row[3] != "01" || near == far || far.empty()) continue;
            for (const auto& known : ipv6_addresses) {
                std::vector<std::uint32_t> words = address_words(known[0]);
                std::ranges::transform(words, words.begin(), [](std::uint32_t word) { return htonl(word); });
                if (words == near) nics.insert(known[5]);
            }
            if (near.size() != 1 || interfaces.empty()) continue;
            const auto owner = std::ranges::find(interfaces, near[0], &Interface::address);
            if (owner != interfaces.end()) add(*owner);
            if (const auto way_out = interface_towards(far[0])) add(*way_out);
        }
    }
    return nics;
}

// An idle mount closes its connections, so its servers are taken from its source and its options:
// "addr=10.0.0.9", "10.0.0.9@tcp:/scratch", "10.0.0.9:6789,10.0.0.10:6789:/".
std::set<std::string> towards_file_servers(const Root& root) {
    std::set<std::string> nics;
    for (const Mount& mount : root.is_live() ? read_mounts(root) : std::vector<Mount>()) {
        for (const std::string& word : split(mount.source + "," + mount.options, ",=@:/")) {
            in_addr server{};
            if (inet_pton(AF_INET, word.c_str(), &server) != 1) continue;
            if (const auto way_out = interface_towards(server.s_addr))
                nics.insert(way_out->name.substr(0, way_out->name.find(':')));
        }
    }
    return nics;
}

// Such a client picks among all the RDMA ports, and does not say which it took.
bool mounts_over_rdma(const Root& root) {
    const auto may_use_rdma = [](const Mount& mount) {
        const std::set<std::string> parallel{"lustre", "beegfs", "gpfs", "wekafs", "fuse.daos"};
        const bool over_tcp = contains(mount.source, "@tcp") && !contains(mount.source, "@o2ib");
        const bool asks_for_it = mount.type.starts_with("nfs") || mount.type == "cifs" || mount.type == "smb3";
        return (parallel.contains(mount.type) && !over_tcp) || (asks_for_it && contains(mount.options, "rdma"));
    };
    const auto is_rdma_target = [&](const std::string& controller) {
        return root.text("sys/class/nvme/" + controller + "/transport") == "rdma";
    };
    return std::ranges::any_of(read_mounts(root), may_use_rdma) ||
           std::ranges::any_of(root.list("sys/class/nvme"), is_rdma_target);
}

// "mlx5_0/1", for each RDMA port that shares its link with one of these interfaces.
std::vector<std::string> rdma_links_of(const Root& root, const std::vector<std::string>& stack) {
    std::vector<std::string> links;
    for (const std::string& device : root.list("sys/class/infiniband")) {
        for (const std::string& port : root.numbered("sys/class/infiniband/" + device + "/ports", "")) {
            const auto interface = rdma_interface(root, device, parse_number<int>(port).value_or(0));
            if (std::ranges::count(stack, interface) > 0) links.push_back(fmt::format("{}/{}", device, port));
        }
    }
    return links;
}

std::string why_rdma_needs(const Root& root, const std::vector<std::string>& stack) {
    for (const std::string& link : rdma_links_of(root, stack)) {
        if (mounts_over_rdma(root)) return "it may carry storage that is mounted over RDMA";
        if (!root.is_live()) continue;
        const Finished listing = run_command({{"rdma", "resource", "show", "qp", "link", link}}, 30);
        if (!listing.ok()) return "its RDMA connections cannot be listed without iproute2's rdma";
        if (has_rdma_connection(listing.output)) return "it carries open RDMA connections";
    }
    return {};
}

}  // namespace

// "link mlx5_0/1 lqpn 140 rqpn 91 type RC state RTS ... pid 7 comm app". The kernel's own have no pid, and
// every port has some for management and IPoIB.
bool has_rdma_connection(const std::string& queue_pairs) {
    return std::ranges::any_of(split(queue_pairs, "\n"), [](const std::string& line) {
        return contains(line, " pid ") || (contains(line, " type RC ") && !contains(line, "[ib_ipoib]"));
    });
}

std::string why_needed(const Root& root, const std::string& nic) {
    const std::vector<std::string> stack = with_uppers(root, nic);
    const auto is_among = [&](const std::set<std::string>& nics) {
        return std::ranges::any_of(stack, [&](const std::string& name) { return nics.contains(name); });
    };
    if (is_among(default_routes(root))) return "it carries the default route";
    if (is_among(connected(root))) return "it carries open connections";
    if (is_among(towards_file_servers(root))) return "it carries a mounted file system";
    if (std::string why = why_rdma_needs(root, stack); !why.empty()) return why;
    // A bridge forwards traffic that shows in neither the routes nor the connections.
    const auto is_bridge = [&](const std::string& name) { return root.exists(net_folder / name / "bridge"); };
    return std::ranges::any_of(stack, is_bridge) ? "it belongs to a bridge" : "";
}

}  // namespace assay::tuning
