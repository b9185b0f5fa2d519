#include "report/verdict/node/soak.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// As for a port's own counter of lost links.
constexpr std::size_t flaps_that_reject = 3;
constexpr double flap_window_seconds = 12 * 3600;
// One pair can be slow for a turn because its flows were hashed to a busy uplink.
constexpr double least_unexplained_slow_seconds = 30;

using SoakEvents = std::vector<const SoakEvent*>;

// When a switch restarts, the links of many hosts go down together, and none of those hosts is at fault.
bool went_down_alone(const SoakEvent& flap, const Soak& soak) {
    return std::ranges::none_of(soak.events, [&](const SoakEvent& other) {
        return other.kind == SoakEventKind::down && other.host != flap.host &&
               std::abs(other.start - flap.start) < 3;
    });
}

bool flaps_too_often(const SoakEvents& flaps, const Soak& soak) {
    std::vector<double> times;
    for (const SoakEvent* flap : flaps) {
        if (went_down_alone(*flap, soak)) times.push_back(flap->start);
    }
    for (std::size_t last = flaps_that_reject - 1; last < times.size(); ++last) {
        if (times[last] - times[last + 1 - flaps_that_reject] <= flap_window_seconds) return true;
    }
    return false;
}

std::string times_of(const SoakEvents& events) {
    std::vector<std::string> times;
    for (const SoakEvent* event : events) {
        times.push_back("at " + soak_time(event->start) +
                        (event->seconds >= 1 ? " for " + spelled_seconds(event->seconds) : ""));
    }
    return some_of(times);
}

// The events are of one kind, and have one subject.
Finding finding_from_events(const SoakEvents& events, const Soak& soak) {
    const SoakEvent& first = *events.front();
    const auto as = [&](const char* rule, Severity severity, const char* what, const char* remedy) {
        return Finding{rule, severity, first.subject,
                       fmt::format("{} during the soak, {}{}", what, times_of(events),
                                   first.detail.empty() ? "" : ": " + first.detail),
                       remedy};
    };
    constexpr const char* check_cable = "Reseat or replace this port's cable or transceiver, and soak again.";
    constexpr const char* check_switches =
        "Read the logs and the error counters of the switches on this path, and soak again.";
    const bool is_long = std::ranges::any_of(
        events, [](const SoakEvent* event) { return event->seconds >= least_unexplained_slow_seconds; });
    switch (first.kind) {
        case SoakEventKind::down:
            return as("link-down", flaps_too_often(events, soak) ? Severity::reject : Severity::incomplete,
                      "The link was down", check_cable);
        case SoakEventKind::errors:
            return as("link-errors", Severity::warning, "The link counted errors",
                      "Clean or replace this port's cable or transceiver if the errors go on.");
        case SoakEventKind::slow:
            return as("slow-spell", first.host || is_long ? Severity::incomplete : Severity::warning,
                      "Traffic was slow", first.host ? check_cable : check_switches);
        case SoakEventKind::no_traffic:
            return as(
                "traffic-stopped", Severity::incomplete, "No traffic got through",
                first.host ? "Check this port's link, address, VLAN and MTU, and soak again." : check_switches);
        case SoakEventKind::corrupt:
            // It does not say which end, or which switch, is at fault, so it rejects no host.
            return as("corrupt-link", soak.hosts.empty() ? Severity::incomplete : Severity::reject,
                      "Data arrived changed", "Do not use this path. Replace its NIC, cable or switch.");
        case SoakEventKind::dropped_out:
            return as("dropped-out", Severity::incomplete, "It dropped out",
                      "Check this node's console and BMC log, then run it again.");
        case SoakEventKind::not_started:
            return as("soak-failed", Severity::warning, "A load did not start",
                      "No action is needed, unless the soak was cut short by it.");
        case SoakEventKind::failed: break;
    }
    return as("soak-failed", Severity::incomplete, "A load failed",
              "Read the kernel logs of the hosts that the message names, and soak again.");
}

MaybeText why_soak_is_short(const Soak& soak) {
    if (!soak.finished)
        return fmt::format("The soak has covered only {} of {}", spelled_seconds(soak.seconds),
                           spelled_seconds(soak.planned_seconds));
    if (soak.loaded_seconds < soak.planned_seconds / 2)
        return fmt::format("The soak's pairs were sending for only {} of {}",
                           spelled_seconds(soak.loaded_seconds), spelled_seconds(soak.planned_seconds));
    if (soak.all_reduces == 0) return "The soak finished no all-reduce";
    return std::nullopt;
}

}  // namespace

std::vector<SpeedStep> speed_steps(const Soak& soak) {
    struct Edge {
        double time, speed;
        bool opens;
    };
    std::vector<Edge> edges;
    for (const SoakEvent& event : soak.events) {
        if (event.speed >= 1) continue;
        edges.push_back({event.start, event.speed, true});
        edges.push_back({std::max(event.start, event.end()), event.speed, false});
    }
    std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.time, !edge.opens); });
    std::multiset<double> speeds{1};
    std::vector<SpeedStep> steps(1);
    for (const Edge& edge : edges) {
        edge.opens ? void(speeds.insert(edge.speed)) : void(speeds.erase(speeds.find(edge.speed)));
        if (*speeds.begin() != steps.back().speed)
            steps.push_back({std::max(0.0, std::min(edge.time, soak.seconds)), *speeds.begin()});
    }
    return steps;
}

void add_up_goodput(Soak& soak) {
    const std::vector<SpeedStep> steps = speed_steps(soak);
    double lost = 0;
    for (std::size_t i = 0; i + 1 < steps.size(); ++i)
        lost += (1 - steps[i].speed) * (steps[i + 1].start - steps[i].start);
    soak.goodput = soak.seconds > 0 ? 1 - lost / soak.seconds : 1;
    soak.interruptions = static_cast<int>(std::ranges::count(steps, 0.0, &SpeedStep::speed));
    soak.seconds_between_interruptions =
        soak.interruptions > 0 ? std::optional(soak.seconds / soak.interruptions) : std::nullopt;
}

std::vector<std::string> hosts_of(const SoakEvent& event) {
    if (event.host) return {*event.host};
    const std::string ends = Subject(event.subject).without_port();
    return contains(ends, "~") ? split(ends, "~") : std::vector<std::string>();
}

Soak soak_seen_from(const std::string& host, Soak soak) {
    const std::vector<SoakEvent> all = std::exchange(soak.events, {});
    for (const SoakEvent& event : all) {
        if (std::ranges::count(hosts_of(event), host) > 0) soak.events.push_back(event);
    }
    soak.hosts.clear();
    return soak;
}

std::string soak_time(double seconds) {
    const long whole = std::lround(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string describe_goodput(const Soak& soak) {
    // Rounded down, so that a soak that lost any time does not read as 100%.
    const std::string start = fmt::format("Goodput {:.2f}% over {}", std::floor(soak.goodput * 1e4) / 100,
                                          spelled_seconds(soak.seconds));
    if (!soak.seconds_between_interruptions) return start + ", with no interruption.";
    if (soak.interruptions == 1) return start + ", with 1 interruption.";
    return fmt::format("{}, with {}: on average, one every {}.", start,
                       counted(static_cast<std::size_t>(soak.interruptions), "interruption"),
                       spelled_seconds(*soak.seconds_between_interruptions));
}

Findings soak_findings(const Soak& soak) {
    std::map<std::pair<std::string, SoakEventKind>, SoakEvents> alike;
    for (const SoakEvent& event : soak.events) alike[{event.subject, event.kind}].push_back(&event);
    Findings findings;
    for (const auto& [key, events] : alike) findings.push_back(finding_from_events(events, soak));
    if (soak.hosts.empty()) return findings;
    if (const MaybeText why = why_soak_is_short(soak))
        findings.push_back({"soak-short", Severity::incomplete, "group", *why,
                            "See the other findings, then run again and let the soak finish."});
    if (soak.starved_share > 0.25) {
        findings.push_back({"soak-starved", Severity::warning, "group",
                            fmt::format("For {:.0f}% of the links' time, busy CPUs held the soak's traffic "
                                        "back, so its speed was not judged",
                                        100 * soak.starved_share),
                            "To judge all of it, set --soak-rate to a rate that the CPUs can keep up."});
    }
    return findings;
}

}  // namespace assay::report
