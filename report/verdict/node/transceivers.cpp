// The alarms that transceivers raise against their own thresholds.
#include "report/verdict/node/transceivers.h"

#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

// A port that has a link needs no light on that lane.
bool is_on_dark_lane(const Transceiver& module, const TransceiverAlarm& alarm) {
    if (alarm.lane == 0 && !contains(alarm.name, "rx power")) return false;
    const auto lane = static_cast<std::size_t>(std::max(alarm.lane, 1));
    return lane <= module.rx_watts.size() && module.rx_watts[lane - 1] < dark_lane_watts;
}

std::string received_light(const Transceiver& module) {
    std::vector<std::string> levels;
    levels.reserve(module.rx_watts.size());
    for (const double watts : module.rx_watts) levels.push_back(fmt::format("{:.1f}", in_dbm(watts)));
    return levels.empty() ? "" : fmt::format(". It receives {} dBm", join(levels, ", "));
}

}  // namespace

// Modules count in tenths of a microwatt, so -40 dBm is the least that they show.
double in_dbm(double watts) { return 10 * std::log10(std::max(watts, 1e-7) * 1000); }

const RdmaPort* rdma_port_of(const Report& report, const PortHealth& port) {
    const std::vector<RdmaPort>& ports = report.inventory.rdma_ports;
    const auto found = std::ranges::find_if(
        ports, [&](const RdmaPort& one) { return one.interface == port.name || one.name() == port.name; });
    return found == ports.end() ? nullptr : &*found;
}

std::string subject_of_port(const Report& report, const PortHealth& port) {
    const RdmaPort* rdma = rdma_port_of(report, port);
    return rdma != nullptr ? rdma->name() : port.name;
}

std::string describe_optics(const PortHealth& port) {
    const Transceiver module = port.transceiver.value_or(Transceiver{});
    std::string text = join(
        split(fmt::format("transceiver {} {}", module.vendor.value_or(""), module.part_number.value_or("")),
              " "),
        " ");
    if (module.serial) text += ", serial " + *module.serial;
    if (const auto& far = port.neighbour)
        text += fmt::format(", cabled to {} port {}", far->name.empty() ? far->chassis : far->name, far->port);
    return text;
}

void check_transceivers(const Report& report, std::vector<Finding>& findings) {
    for (const PortHealth& port : report.health.ports) {
        if (!port.transceiver) continue;
        std::vector<std::string> alarms, warnings;
        for (const TransceiverAlarm& alarm : port.transceiver->alarms) {
            if (port.linked && is_on_dark_lane(*port.transceiver, alarm)) continue;
            (alarm.name.ends_with("alarm") ? alarms : warnings)
                .push_back(alarm.lane > 0 ? fmt::format("{} on lane {}", alarm.name, alarm.lane) : alarm.name);
        }
        if (alarms.empty() && warnings.empty()) continue;
        // A port without a link may be a spare. If it is a rail, port-down says so.
        findings.push_back(
            {"transceiver-alarm", port.linked && !alarms.empty() ? Severity::incomplete : Severity::warning,
             subject_of_port(report, port),
             fmt::format("{}{}, reports: {}{}", port.linked ? "Its " : "This port has no link. Its ",
                         describe_optics(port), some_of(alarms.empty() ? warnings : alarms),
                         received_light(*port.transceiver)),
             "Clean and reseat the fibre at both ends. If the alarm stays, replace the transceiver.",
             FindingSource::counters});
    }
}

}  // namespace assay::report
