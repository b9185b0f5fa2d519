#pragma once

#include "report/base/files.h"
#include "report/record/health.h"
#include "suite/layer.h"

namespace assay::suite {

// A switch announces itself every 30 s unless it was told otherwise.
inline constexpr double lldp_interval = 32;

// Nothing unless `payload`, an Ethernet frame without its header, names a chassis and a port.
std::optional<LldpNeighbour> parse_lldp(std::string_view payload);

// Hears LLDP on this machine's Ethernet ports, and sends nothing. The kernel keeps the frames, so this takes
// no CPU time while probes run. lldpd would need a user, a name lookup and SNMP's libraries in the image.
class LldpListener {
public:
    LldpListener();

    // Why some port cannot be listened on.
    const MaybeText& problem() const { return problem_; }
    // By interface. Waits until each port that has a link was heard, `seconds` have passed since construction,
    // or the descriptor `stop` can be read. A port that hears several devices is left out.
    std::map<std::string, LldpNeighbour> neighbours(double seconds, int stop = -1);
    // Adds those, and the health source that they make.
    void add_to(Health& health, double seconds, int stop);

private:
    struct Port {
        std::string name;
        Descriptor socket;
        std::map<std::string, LldpNeighbour> heard;  // By chassis.
    };

    std::vector<Port> ports_;
    MaybeText problem_;
    double start_;
};

}  // namespace assay::suite
