#pragma once

#include <map>

#include "report/record/machine.h"
#include "suite/layer.h"

namespace assay::suite {

// One network that the image is to join.
struct Rail {
    std::vector<std::string> nics;  // Names, MACs or PCI addresses. Several make a bond.
    std::string address;            // With its prefix length; or "dhcp"; or empty, for a link only.
    std::string gateway;
    std::string bond = "802.3ad";
    std::optional<int> vlan, mtu;
};

// "eth1+eth2,10.1.0.5/24,vlan=100,mtu=9000". Throws InputError, without a place.
Rail parse_rail(const std::string& text);

// The configuration of systemd-networkd that sets up a list of rails.
class RailFiles {
public:
    // Returns the interface that will hold its address. Throws InputError if the machine lacks one of its NICs.
    std::string add(const Rail& rail, const std::vector<Nic>& nics);
    // By file name.
    std::map<std::string, std::string> files() const;

private:
    struct Link {
        std::string device;   // Its .netdev file, if it is virtual.
        std::string network;  // The lines of its [Network] section.
        int mtu = 0;
        bool link_local = false;
    };
    std::map<std::string, Link> links_;
    std::map<std::vector<std::string>, std::string> bonds_;
};

// For every wired port that no rail has taken.
std::string dhcp_everywhere();

}  // namespace assay::suite
