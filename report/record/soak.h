#pragma once

#include <string>
#include <vector>

#include "report/base/fields.h"

// Traffic between the hosts of a group or a fleet during their burn-in, and what happened to it.
namespace assay::report {

enum class SoakEventKind { failed, not_started, down, errors, slow, no_traffic, corrupt, dropped_out };
constexpr auto names(SoakEventKind) {
    return std::array{"failed", "not-started", "down",    "errors",
                      "slow",   "no-traffic",  "corrupt", "dropped-out"};
}

struct SoakEvent {
    SoakEventKind kind = SoakEventKind::failed;
    std::string subject;              // HOST/PORT, HOST, the path A~B/RAIL, rail:NAME or group.
    std::optional<std::string> host;  // Nothing if the evidence does not single one out.
    double start = 0;                 // In seconds from the start of the soak.
    double seconds = 0;
    double speed = 1;  // The share of its usual speed at which a job on all hosts would have run meanwhile.
    std::string detail;
    ASSAY_FIELDS(kind, subject, host, start, seconds, speed, detail)

    double end() const { return start + seconds; }
};

struct SoakRail {
    std::string name;
    double usual_rate = 0;  // Of one link in one direction, in B/s.
    double bytes = 0;
    double checked_bytes = 0;
    ASSAY_FIELDS(name, usual_rate, bytes, checked_bytes)
};

struct Soak {
    std::string started;  // UTC, by the leader's clock.
    double planned_seconds = 0;
    double seconds = 0;
    double loaded_seconds = 0;  // The part of `seconds` in which pairs were sending.
    bool finished = false;
    bool alone = false;  // The run was this soak and nothing else.
    std::string transport;
    std::optional<double> rate_limit;
    std::vector<std::string> hosts;  // Those that took part. Empty in a host's own report.
    std::vector<SoakRail> rails;
    double all_reduces = 0;
    double all_reduce_rate = 0;  // The median bus bandwidth, in B/s.
    double starved_share = 0;    // Of the links' time: slow for lack of CPU time, and so not judged.
    double goodput = 1;          // The share of `seconds` that a job on all hosts would have had.
    int interruptions = 0;
    std::optional<double> seconds_between_interruptions;
    std::vector<SoakEvent> events;  // In order of time. In a host's report, only those that involve it.
    int events_left_out = 0;
    ASSAY_FIELDS(started, planned_seconds, seconds, loaded_seconds, finished, alone, transport, rate_limit,
                 hosts, rails, all_reduces, all_reduce_rate, starved_share, goodput, interruptions,
                 seconds_between_interruptions, events, events_left_out)
};

}  // namespace assay::report
