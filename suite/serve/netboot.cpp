#include "suite/serve/netboot.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "report/base/error.h"
#include "suite/serve/trust_routes.h"

namespace assay::suite {
namespace {

// Firmware without iPXE loads it over TFTP. A loader that image/build has signed is preferred.
void copy_loaders(const fs::path& images, const fs::path& folder) {
    fs::create_directory(folder);
    for (const auto& [name, own] : {std::pair{"undionly.kpxe", "undionly.kpxe"}, {"snponly.efi", "ipxe.efi"}}) {
        const fs::path loader = fs::exists(images / own) ? images / own : fs::path("/usr/lib/ipxe") / name;
        if (!fs::exists(loader))
            throw InputError("{}: is missing. Install the package ipxe, or give --dhcp off.", loader.string());
        fs::copy_file(loader, folder / name);
    }
}

std::string dnsmasq_configuration(const BootNetwork& network, const std::vector<ListedNode>& nodes,
                                  const fs::path& loaders) {
    // iPXE sends option 175.19 if it supports HTTP. The iPXE built into some NICs does not.
    std::string text = fmt::format(
        "port=0\ninterface={}\nexcept-interface=lo\nbind-interfaces\nenable-tftp\ntftp-root={}\ndhcp-no-"
        "override\n"
        "dhcp-lease-max=100000\ndhcp-match=set:ipxe,175,19\ndhcp-boot=tag:ipxe,{}\n",
        network.interface.name, loaders.string(), network.script_url());
    // By default dnsmasq allows 50 transfers at once, and firmware soon gives up waiting. Each transfer uses
    // one of 1,024 file descriptors.
    text += "tftp-max=900\n";
    if (network.dhcp == "proxy") {
        text += fmt::format("dhcp-range={},proxy,{}\n", network.address(), dotted_quad(network.interface.mask));
        for (const auto& [firmware, loader] :
             {std::pair{"x86PC", "undionly.kpxe"}, {"7", "snponly.efi"}, {"9", "snponly.efi"}}) {
            text += fmt::format("pxe-service=tag:!ipxe,{0},Assay,{1}\npxe-service=tag:ipxe,{0},Assay,{2}\n",
                                firmware, loader, network.script_url());
        }
    } else {
        text += fmt::format(
            "dhcp-range={},12h\ndhcp-option=option:router\ndhcp-match=set:bios,option:client-arch,0\n"
            "dhcp-boot=tag:!ipxe,tag:bios,undionly.kpxe\ndhcp-boot=tag:!ipxe,tag:!bios,snponly.efi\n{}\n",
            join(split(network.dhcp, "-,"), ","), collector_dhcp_option(network.url()));
    }
    if (network.any_mac) return text;
    for (const ListedNode& node : nodes) {
        for (const std::string& mac : node.macs) text += "dhcp-mac=set:listed," + mac + "\n";
    }
    return text + "dhcp-ignore=tag:!listed\n";
}

Command dnsmasq_command(const BootNetwork& network, const std::vector<ListedNode>& nodes,
                        const fs::path& folder, const fs::path& leases) {
    if (geteuid() != 0) throw InputError("DHCP and TFTP need root. Run as root, or give --dhcp off.");
    const fs::path program = find_program("dnsmasq").value_or("/usr/sbin/dnsmasq");
    if (!fs::exists(program))
        throw InputError("dnsmasq is missing. Install the package dnsmasq-base, or give --dhcp off.");
    copy_loaders(network.images, folder / "tftp");
    create_file(folder / "dnsmasq.conf", dnsmasq_configuration(network, nodes, folder / "tftp"));
    // --no-daemon keeps dnsmasq from changing its user. After such a change the kernel would not kill it with
    // this process, and a DHCP server would be left running.
    return {{program, "--no-daemon", "--log-facility=-", "--conf-file=" + (folder / "dnsmasq.conf").string(),
             "--dhcp-leasefile=" + fs::absolute(leases).string()}};
}

}  // namespace

std::string BootNetwork::address() const { return dotted_quad(interface.address); }
std::string BootNetwork::url() const { return fmt::format("http://{}:{}", address(), port); }
std::string BootNetwork::script_url() const { return url() + "/boot/${netX/mac:hexhyp}"; }

void check_boot_network(const BootNetwork& network) {
    for (const char* name : {"assay.efi", "assay.vmlinuz", "assay.initrd", "assay.cmdline"}) {
        if (!fs::exists(network.images / name))
            throw InputError("{}: is missing. Run image/build, or name its folder with --image.",
                             (network.images / name).string());
    }
    if (network.virtual_media && !fs::exists(network.images / "assay.iso"))
        throw InputError("{}: is missing. Run image/build, or name its folder with --image.",
                         (network.images / "assay.iso").string());
    if (network.dhcp == "proxy" || network.dhcp == "off") return;
    const std::vector<std::string> ends = split(network.dhcp, "-,");
    const auto is_on_it = [&](const std::string& text) {
        in_addr end{};
        return inet_pton(AF_INET, text.c_str(), &end) == 1 && network.interface.reaches(end.s_addr);
    };
    if (ends.size() != 2 || !std::ranges::all_of(ends, is_on_it))
        throw InputError("--dhcp cannot be '{}'. Give proxy, off, or FIRST-LAST within {}.", network.dhcp,
                         network.interface.subnet());
}

std::string ipxe_script(const BootNetwork& network, const std::string& nonce, const std::string& parameters) {
    const std::string line = Root(network.images).text("assay.cmdline").value_or("") + " " + parameters;
    return fmt::format(
        "#!ipxe\niseq ${{platform}} efi || goto bios\nchain {0}/assay.efi {1}\nexit 1\n"
        ":bios\nkernel {0}/assay.vmlinuz {1}\ninitrd {0}/assay.initrd\nboot\n",
        network.url() + "/image/" + nonce, line);
}

MaybeText neighbour_table_warning(const Root& root, std::size_t nodes) {
    // The table also holds this machine's other neighbours.
    const std::size_t wanted = nodes + 128;
    const auto limit = root.number<std::size_t>("proc/sys/net/ipv4/neigh/default/gc_thresh3");
    if (!limit || *limit >= wanted) return std::nullopt;
    return fmt::format(
        "This machine's neighbour table holds {} entries, too few for {}. Raise it: sysctl "
        "net.ipv4.neigh.default.gc_thresh2={} net.ipv4.neigh.default.gc_thresh3={}",
        *limit, counted(nodes, "node"), 2 * wanted, 4 * wanted);
}

Dnsmasq::Dnsmasq(const BootNetwork& network, const std::vector<ListedNode>& nodes, const fs::path& leases)
    : process_(dnsmasq_command(network, nodes, folder_.path(), leases)) {}

void Dnsmasq::check() {
    const std::optional<Exit> exit = process_.exit();
    output_ += process_.read_output();
    output_.erase(0, output_.size() - std::min<std::size_t>(output_.size(), 400));
    if (exit)
        throw InputError("dnsmasq {}: {}. If another DHCP server runs here, give --dhcp off.", exit->describe(),
                         trim(output_));
}

}  // namespace assay::suite
