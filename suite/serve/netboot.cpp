#include "suite/serve/netboot.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>

#include "report/base/error.h"
#include "suite/serve/trust_routes.h"

namespace assay::suite {
namespace {

// A PE file gives the place of its header at offset 60. The machine's type follows the header's signature.
bool is_for_arm(const fs::path& program) {
    std::array<unsigned char, 4096> start{};
    std::ignore = read(open_file(program, O_RDONLY).get(), start.data(), start.size());
    const std::size_t at = start[60] + 256U * start[61] + 4;
    return at + 1 < start.size() && start[at] == 0x64 && start[at + 1] == 0xaa;
}

// Firmware without iPXE loads it over TFTP. A loader that image/build has signed is preferred. Debian 12 has
// none for arm64, so image/build always provides that one.
void copy_loaders(const BootNetwork& network, const fs::path& folder) {
    fs::create_directory(folder);
    if (!network.arm_images.empty()) fs::copy_file(network.arm_images / "ipxe.efi", folder / "arm64.efi");
    if (!network.has_x86_image()) return;
    for (const auto& [name, own] : {std::pair{"undionly.kpxe", "undionly.kpxe"}, {"snponly.efi", "ipxe.efi"}}) {
        const fs::path loader =
            fs::exists(network.images / own) ? network.images / own : fs::path("/usr/lib/ipxe") / name;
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
        for (const auto& [firmware, loader] : {std::pair{"x86PC", "undionly.kpxe"},
                                               {"7", "snponly.efi"},
                                               {"9", "snponly.efi"},
                                               {"11", "arm64.efi"}}) {
            text += fmt::format("pxe-service=tag:!ipxe,{0},Assay,{1}\npxe-service=tag:ipxe,{0},Assay,{2}\n",
                                firmware, loader, network.script_url());
        }
    } else {
        text += fmt::format(
            "dhcp-range={},12h\ndhcp-option=option:router\ndhcp-match=set:bios,option:client-arch,0\n"
            "dhcp-match=set:arm,option:client-arch,11\ndhcp-boot=tag:!ipxe,tag:arm,arm64.efi\n"
            "dhcp-boot=tag:!ipxe,tag:bios,undionly.kpxe\ndhcp-boot=tag:!ipxe,tag:!bios,tag:!arm,snponly.efi\n{}"
            "\n",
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
    copy_loaders(network, folder / "tftp");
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

void use_images(std::vector<fs::path> folders, BootNetwork& network) {
    const std::size_t named = folders.size();
    const fs::path first = (fs::absolute(folders.front()) / "").lexically_normal().parent_path();
    if (const fs::path beside = first.string() + "-arm64"; named == 1 && fs::exists(beside / "assay.efi")) {
        if (!fs::exists(first)) folders.clear();
        folders.push_back(beside);
    }
    for (const fs::path& folder : folders) {
        fs::path& place = is_for_arm(folder / "assay.efi") ? network.arm_images : network.images;
        if (!place.empty())
            throw InputError("--image: {} and {} are for the same architecture. Name one of them.",
                             place.string(), folder.string());
        place = folder;
    }
    if (network.images.empty()) network.images = network.arm_images;
}

void check_boot_network(const BootNetwork& network) {
    std::vector<fs::path> files;
    for (const char* name : {"assay.efi", "assay.vmlinuz", "assay.initrd", "assay.cmdline"}) {
        if (network.has_x86_image()) files.push_back(network.images / name);
    }
    for (const char* name : {"assay.cmdline", "ipxe.efi"}) {
        if (!network.arm_images.empty()) files.push_back(network.arm_images / name);
    }
    for (const fs::path& file : files) {
        if (!fs::exists(file))
            throw InputError("{}: is missing. Run image/build, or name its folder with --image.",
                             file.string());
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
    const std::string url = network.url() + "/image/" + nonce;
    const auto line_of = [&](const fs::path& folder) {
        return Root(folder).text("assay.cmdline").value_or("") + " " + parameters;
    };
    const auto lack = [](const char* architecture) {
        return fmt::format("echo Assay has no image for {} here. See image/build --arch.\nexit 1\n",
                           architecture);
    };
    const std::string x86 = fmt::format(
        "iseq ${{platform}} efi || goto bios\nchain {0}/assay.efi {1}\nexit 1\n"
        ":bios\nkernel {0}/assay.vmlinuz {1}\ninitrd {0}/assay.initrd\nboot\nexit 1\n",
        url, line_of(network.images));
    return fmt::format("#!ipxe\niseq ${{buildarch}} arm64 && goto arm64 ||\n{}:arm64\n{}",
                       network.has_x86_image() ? x86 : lack("x86-64"),
                       network.arm_images.empty() ? lack("arm64")
                                                  : fmt::format("chain {}/arm64/assay.efi {}\nexit 1\n", url,
                                                                line_of(network.arm_images)));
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
