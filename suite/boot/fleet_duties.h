#pragma once

#include "suite/boot/fleet_link.h"

namespace assay::suite {

// This node's part in its fleet's soak and pair tests. The collector says which node leads each of them, and
// may name another at any time, so a node keeps asking.
class FleetDuties {
public:
    // Create it before the node's own run. `flags` are added to a run that this node leads, which uses
    // `subnets` as its rails.
    FleetDuties(FleetLink& link, std::vector<std::string> flags, std::vector<std::string> subnets,
                const Console& console);

    // Joins the soak, on a thread of its own, when the node's own run begins its burn-in.
    void follow(const RunEvent& event);
    // Call it once the node's own report is delivered. Returns when the collector has nothing more to ask.
    void finish();

private:
    void work(const std::stop_token& stop);
    void lead(const NextStep& next);

    FleetLink& link_;
    std::vector<std::string> flags_, subnets_;
    const Console& console_;
    std::jthread thread_;
};

}  // namespace assay::suite
