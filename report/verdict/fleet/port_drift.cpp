#include "report/verdict/fleet/port_drift.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/transceivers.h"

namespace assay::report {

void PortDrift::forget(const std::string& node) {
    for (auto& [key, holders] : settings_) {
        for (auto& [value, ports] : holders)
            std::erase_if(ports, [&](const Port& port) { return port.node == node; });
    }
    for (auto& [model, ports] : light_)
        std::erase_if(ports, [&](const Light& one) { return one.port.node == node; });
}

void PortDrift::add(const std::string& kind, const std::string& node, const Report& report) {
    if (!nodes_.insert(node).second) forget(node);
    for (const PortHealth& port : report.health.ports) {
        if (!port.linked) continue;
        const Port place{node, subject_of_port(report, port)};
        if (const RdmaPort* rdma = rdma_port_of(report, port); rdma != nullptr && rdma->is_rail()) {
            for (const auto& [setting, value] : port.flow_control)
                settings_[{kind, setting}][value].push_back(place);
        }
        if (!port.transceiver || !port.transceiver->part_number) continue;
        std::vector<double> lit = port.transceiver->rx_watts;
        std::erase_if(lit, [](double watts) { return watts < dark_lane_watts; });
        if (!lit.empty())
            light_[*port.transceiver->part_number].push_back(
                {place, describe_optics(port), in_dbm(std::ranges::min(lit))});
    }
}

void PortDrift::find_flow_control(FindingsByNode& findings) const {
    for (const auto& [key, holders] : settings_) {
        const auto usual =
            std::ranges::max_element(holders, {}, [](const auto& held) { return held.second.size(); });
        for (const auto& [value, ports] : holders) {
            if (value == usual->first) continue;
            std::map<std::string, std::vector<std::string>> by_node;
            for (const Port& port : ports) by_node[port.node].push_back(port.subject);
            for (const auto& [node, subjects] : by_node) {
                findings[node].push_back(
                    {"flow-control-drift", Severity::incomplete,
                     subjects.size() == 1 ? subjects[0] : whole_node,
                     fmt::format("On {}, {} is '{}', compared with '{}' on {} of identical nodes",
                                 some_of(subjects), key.second, value, usual->first,
                                 counted(usual->second.size(), "rail")),
                     "Configure this NIC and its switch port like the others, and run again.",
                     FindingSource::siblings});
            }
        }
    }
}

void PortDrift::find_weak_light(FindingsByNode& findings) const {
    constexpr double least_decibels = 3, least_deviations = 4;
    for (const auto& [model, ports] : light_) {
        if (ports.size() < fewest_identical_nodes) continue;
        std::vector<double> levels(ports.size());
        std::ranges::transform(ports, levels.begin(), &Light::dbm);
        const double usual = median(levels);
        const double least = usual - std::max(least_decibels, least_deviations * robust_deviation(levels));
        for (const Light& one : ports) {
            if (one.dbm >= least) continue;
            findings[one.port.node].push_back(
                {"weak-light", Severity::warning, one.port.subject,
                 fmt::format("Its {}, receives {:.1f} dBm on its weakest lane. The median of {} of this model "
                             "is {:.1f} dBm",
                             one.optics, one.dbm, counted(ports.size(), "transceiver"), usual),
                 "Clean and reseat the fibre at both ends, and look for a tight bend.",
                 FindingSource::siblings});
        }
    }
}

void PortDrift::find(FindingsByNode& findings) const {
    find_flow_control(findings);
    find_weak_light(findings);
}

}  // namespace assay::report
