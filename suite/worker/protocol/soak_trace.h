#pragma once

#include <string>
#include <vector>

#include "report/base/fields.h"
#include "suite/layer.h"

// What the workers of a soak tell its leader.
namespace assay::suite {

// The detail of a measurement that holds a SoakTrace, as JSON.
inline constexpr const char* trace_detail = "trace";

// One second of one direction of a link.
struct SoakWindow {
    double rate = 0;
    // The share of the time in which data was waiting for the network, and not for a CPU at either end.
    double waiting = 0;
    bool late = false;  // This end did not get to run for a good part of the second.
    ASSAY_FIELDS(rate, waiting, late)
};

// One end's record of one turn with one partner.
struct SoakTrace {
    std::string host, partner;
    int rail = 0;
    int turn = 0;
    double start = 0, end = 0;  // On this host's monotonic clock.
    std::vector<SoakWindow> windows;
    double bytes = 0, checked_bytes = 0;
    std::string failure;  // What ended the traffic after the last of the windows, if anything did.
    bool corrupt = false;
    ASSAY_FIELDS(host, partner, rail, turn, start, end, windows, bytes, checked_bytes, failure, corrupt)
};

// The circle method: every host meets every other before any pair meets again. Of an odd number of hosts, one
// has no partner in each turn.
constexpr std::optional<int> partner_in_turn(int place, int turn, int hosts) {
    const int circle = hosts - 1 + hosts % 2;
    const int top = turn % circle;
    if (place == circle) return top;
    if (place != top) return (2 * top + circle - place) % circle;
    return circle < hosts ? std::optional(circle) : std::nullopt;
}

}  // namespace assay::suite
