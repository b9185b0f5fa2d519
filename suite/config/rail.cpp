#include "suite/config/rail.h"

#include <arpa/inet.h>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::suite {
namespace {

// Nothing is sent that was not asked for.
constexpr const char* quiet_network = "LLMNR=no\nMulticastDNS=no\n";
constexpr const char* dhcp_section = "\n[DHCPv4]\nUseHostname=no\nClientIdentifier=mac\n";

bool is_ipv4(const std::string& text) {
    in_addr address{};
    return inet_pton(AF_INET, text.c_str(), &address) == 1;
}

int rail_number(const std::string& name, const std::string& value, int least, int most) {
    const auto number = parse_number<int>(value);
    if (number >= least && number <= most) return *number;
    throw InputError("A rail's {} cannot be '{}'. Give a number from {} to {}.", name, value, least, most);
}

void set_rail_option(Rail& rail, const std::string& name, const std::string& value) {
    if (name == "address") {
        const auto parts = split(value, "/");
        if (value != "dhcp" && (parts.size() != 2 || !is_ipv4(parts[0])))
            throw InputError(
                "'{}' is not a valid address for a rail. Give dhcp, or an address such as 10.1.0.5/24.", value);
        if (value != "dhcp") rail_number("prefix length", parts[1], 1, 32);
        if (!rail.address.empty())
            throw InputError("A rail cannot have two addresses. Give a separate rail for each.");
        rail.address = value;
    } else if (name == "gateway") {
        if (!is_ipv4(value)) throw InputError("'{}' is not a valid gateway. Give an IPv4 address.", value);
        rail.gateway = value;
    } else if (name == "vlan") {
        rail.vlan = rail_number(name, value, 1, 4094);
    } else if (name == "mtu") {
        rail.mtu = rail_number(name, value, 576, 65520);
    } else if (name == "bond") {
        const std::vector<std::string> modes{"802.3ad", "active-backup", "balance-xor", "balance-rr"};
        rail.bond = value == "lacp" ? modes[0] : value;
        if (std::ranges::count(modes, rail.bond) == 0)
            throw InputError("There is no bond mode '{}'. {}", value, suggest(value, modes));
        if (rail.nics.size() < 2) throw InputError("A bond needs two NICs or more. Write eth1+eth2.");
    } else {
        throw InputError("A rail has no option '{}'. {}", name,
                         suggest(name, {"address", "gateway", "vlan", "mtu", "bond"}));
    }
}

std::string name_of_nic(const std::string& given, const std::vector<Nic>& nics) {
    const auto digits = [](const std::string& mac) { return join(split(lower(mac), ":-."), ""); };
    std::vector<std::string> known;
    for (const Nic& nic : nics) {
        const bool is_at = nic.address == lower(given) || nic.address == "0000:" + lower(given);
        if (nic.name == given || is_at || digits(nic.mac.value_or("none")) == digits(given)) return nic.name;
        known.push_back(nic.name);
    }
    throw InputError("This machine has no NIC '{}'. {}", given, suggest(given, known));
}

}  // namespace

Rail parse_rail(const std::string& text) {
    const std::vector<std::string> words = split(text, ",; \t");
    if (words.empty() || contains(words[0], "=") || contains(words[0], "/") || split(words[0], "+").empty())
        throw InputError("A rail starts with its NIC, as in eth1,10.1.0.5/24,mtu=9000.");
    Rail rail{.nics = split(words[0], "+")};
    for (std::size_t i = 1; i < words.size(); ++i) {
        const std::string word = lower(words[i]);
        const auto equals = word.find('=');
        set_rail_option(rail, equals == std::string::npos ? "address" : word.substr(0, equals),
                        word.substr(equals + 1));
    }
    return rail;
}

std::string RailFiles::add(const Rail& rail, const std::vector<Nic>& nics) {
    std::vector<std::string> ports;
    ports.reserve(rail.nics.size());
    for (const std::string& given : rail.nics) ports.push_back(name_of_nic(given, nics));
    std::ranges::sort(ports);
    std::vector<std::string> stack = ports;
    if (ports.size() > 1) {
        const auto [bond, is_new] = bonds_.emplace(ports, fmt::format("railbond{}", bonds_.size()));
        links_[bond->second].device = fmt::format(
            "[NetDev]\nName={}\nKind=bond\n\n[Bond]\nMode={}\nMIIMonitorSec=100ms\nTransmitHashPolicy=layer3+"
            "4\n",
            bond->second, rail.bond);
        for (const std::string& port : ports) links_[port].network = "Bond=" + bond->second + "\n";
        stack.push_back(bond->second);
    }
    if (rail.vlan) {
        const std::string name = fmt::format("rail{}.{}", links_.size(), *rail.vlan);
        links_[stack.back()].network += "VLAN=" + name + "\n";
        links_[name].device = fmt::format("[NetDev]\nName={}\nKind=vlan\n\n[VLAN]\nId={}\n", name, *rail.vlan);
        stack.push_back(name);
    }
    for (const std::string& name : stack) links_[name].mtu = std::max(links_[name].mtu, rail.mtu.value_or(0));
    std::string& network = links_[stack.back()].network;
    if (!rail.address.empty())
        network += rail.address == "dhcp" ? "DHCP=ipv4\n" : "Address=" + rail.address + "\n";
    if (!rail.gateway.empty()) network += "Gateway=" + rail.gateway + "\n";
    // RoCE v2 cannot use a GID that is not an address of its interface.
    if (rail.address.empty()) links_[stack.back()].link_local = true;
    return stack.back();
}

std::map<std::string, std::string> RailFiles::files() const {
    std::map<std::string, std::string> files;
    for (const auto& [name, link] : links_) {
        if (!link.device.empty()) files["10-" + name + ".netdev"] = link.device;
        files["10-" + name + ".network"] = fmt::format(
            "[Match]\nName={}\n\n[Link]\n{}\n[Network]\n{}LinkLocalAddressing={}\nIPv6AcceptRA=no\n{}{}UseMTU={"
            "}\n",
            name, link.mtu > 0 ? fmt::format("MTUBytes={}\n", link.mtu) : "", quiet_network,
            link.link_local ? "ipv6" : "no", link.network, dhcp_section, link.mtu > 0 ? "no" : "yes");
    }
    return files;
}

// A RoCE port that was brought up only to get a link has ARP off.
std::string dhcp_everywhere() {
    return fmt::format(
        "[Match]\nType=ether\nKind=!*\n\n[Link]\nARP=yes\n\n[Network]\nDHCP=yes\n{}{}UseMTU=yes\n",
        quiet_network, dhcp_section);
}

}  // namespace assay::suite
