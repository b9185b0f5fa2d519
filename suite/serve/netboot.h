#pragma once

#include "report/base/process.h"
#include "suite/serve/node_list.h"
#include "tuning/host/network.h"
#include "tuning/host/root.h"

namespace assay::suite {

struct BootNetwork {
    Interface interface;
    int port = 0;
    fs::path images;             // For x86-64, or for arm64 if it is the only folder.
    fs::path arm_images;         // Empty if there is no image for arm64.
    std::string dhcp = "proxy";  // Or "off", or a range: "10.0.0.50-10.0.0.250".
    bool any_mac = false;
    bool virtual_media = false;

    bool has_x86_image() const { return images != arm_images; }
    std::string address() const;
    std::string url() const;
    std::string iso_url() const { return url() + "/image/assay.iso"; }
    // Where iPXE gets its script.
    std::string script_url() const;
};

// Sorts the folders by the architecture of their assay.efi. A folder's neighbour FOLDER-arm64 counts too.
void use_images(std::vector<fs::path> folders, BootNetwork& network);
// Throws InputError unless the images are there, and `dhcp` makes sense on that interface.
void check_boot_network(const BootNetwork& network);
// The script that boots the image with these parameters, on either architecture, under BIOS or UEFI. The nonce
// in its URLs identifies the node that is downloading.
std::string ipxe_script(const BootNetwork& network, const std::string& nonce, const std::string& parameters);
// A warning, if this machine's neighbour table cannot hold the nodes. Past its limit the kernel drops packets.
MaybeText neighbour_table_warning(const Root& root, std::size_t nodes);

// Runs dnsmasq for the listed machines on one interface, for the lifetime of this object. Throws InputError.
class Dnsmasq {
public:
    Dnsmasq(const BootNetwork& network, const std::vector<ListedNode>& nodes, const fs::path& leases);
    // Throws InputError, with dnsmasq's last output, if it has exited.
    void check();

private:
    TempFolder folder_;
    Process process_;
    std::string output_;
};

}  // namespace assay::suite
