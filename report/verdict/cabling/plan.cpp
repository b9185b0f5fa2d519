// Differences between the fabric and its cabling plan.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/checks.h"
#include "report/verdict/cabling/plan_names.h"

namespace assay::report {
namespace {

struct SoughtCable {
    PlannedEnd near, far;  // `near` is the host, if one end is.
    std::string place;     // "line 7 of the plan"
    bool settled = false;

    bool joins_switches() const { return !near.host; }
};

class PlanCheck {
public:
    PlanCheck(const CablingGraph& graph, CablingFindings& findings)
        : graph_(graph), names_(graph), findings_(findings) {
        for (const FabricLink& link : graph.cabling().links)
            between_[std::minmax<std::string>({names_.device_at(link.a), names_.device_at(link.b)})].push_back(
                &link);
        read_plan();
    }

    // Each pass takes only what the earlier ones left, so that one wrong cable gives one finding.
    PlannedDevices run() {
        for (const auto pass :
             {&PlanCheck::find_as_planned, &PlanCheck::find_on_other_ports, &PlanCheck::find_from_near_end,
              &PlanCheck::find_from_far_end, &PlanCheck::give_up}) {
            for (SoughtCable& cable : cables_) {
                if (!cable.settled) (this->*pass)(cable);
            }
        }
        PlannedDevices planned;
        std::set<const FabricSwitch*> with_hosts;
        for (const SoughtCable& cable : cables_) {
            if (cable.joins_switches()) {
                planned.with_uplinks.insert(cable.near.at_switch != nullptr ? cable.near.at_switch
                                                                            : cable.far.at_switch);
            } else {
                planned.hosts.insert(*cable.near.host);
                with_hosts.insert(cable.far.at_switch);
            }
        }
        // A plan may cover one rack, or only the hosts' cables.
        for (const HostLink& one : graph_.host_links()) {
            if (with_hosts.contains(one.leaf)) note_if_unplanned(*one.link, one.adapter->host);
        }
        for (const SwitchLink& one : graph_.switch_links()) {
            if (planned.with_uplinks.contains(one.lower)) note_if_unplanned(*one.link, std::nullopt);
        }
        return planned;
    }

private:
    // Of a device that is absent, only the plan can say whether it is a host: a host's port has a name, or is
    // port 1 or 2, and leads to a switch.
    void read_plan() {
        std::set<std::string> switches;
        const auto note_switch = [&](const PlannedEnd& end, const PlannedEnd& other) {
            if (other.host || parse_number<int>(end.written.port) > 2) switches.insert(end.written.name);
        };
        for (const PlannedCable& row : graph_.cabling().plan) {
            const SoughtCable& cable = cables_.emplace_back(
                SoughtCable{names_.find(row.from, row.from_port), names_.find(row.to, row.to_port),
                            fmt::format("line {} of the plan", row.line) +
                                (row.label.empty() ? "" : " (" + row.label + ")")});
            note_switch(cable.near, cable.far);
            note_switch(cable.far, cable.near);
        }
        for (SoughtCable& cable : cables_) {
            for (PlannedEnd* end : {&cable.near, &cable.far}) {
                if (end->device.empty() && !switches.contains(end->written.name)) end->host = end->written.name;
            }
            const auto level = [](const PlannedEnd& end) {
                return end.host ? 0 : end.at_switch != nullptr ? end.at_switch->level : 1;
            };
            if (level(cable.far) < level(cable.near)) std::swap(cable.near, cable.far);
        }
    }

    bool is_free(const FabricLink* link) const { return link != nullptr && !taken_.contains(link); }

    void settle(SoughtCable& cable, const FabricLink* link) {
        cable.settled = true;
        taken_.insert(link);
    }

    template <class Fits>
    const FabricLink* link_between(const SoughtCable& cable, const Fits& fits) const {
        const auto links = between_.find(std::minmax<std::string>({cable.near.device, cable.far.device}));
        if (links == between_.end()) return nullptr;
        const auto found = std::ranges::find_if(
            links->second, [&](const FabricLink* link) { return is_free(link) && fits(link); });
        return found == links->second.end() ? nullptr : *found;
    }

    void find_as_planned(SoughtCable& cable) {
        if (cable.near.link != nullptr && cable.near.link == cable.far.link) settle(cable, cable.near.link);
    }

    // A plan may leave ports out. Another port of the right switch carries the same traffic, but another port
    // of a host is another rail.
    void find_on_other_ports(SoughtCable& cable) {
        const auto is_at = [](const PlannedEnd& end, const FabricLink* link) {
            return end.written.port.empty() || end.link == link;
        };
        const auto has_both = [&](const FabricLink* link) {
            return is_at(cable.near, link) && is_at(cable.far, link);
        };
        if (const FabricLink* link = link_between(cable, has_both)) return settle(cable, link);
        const auto has_one = [&](const FabricLink* link) {
            return is_at(cable.near, link) || (cable.joins_switches() && is_at(cable.far, link));
        };
        if (const FabricLink* link = link_between(cable, has_one))
            add_misplaced(cable, *link, Severity::warning);
    }

    void find_from_near_end(SoughtCable& cable) {
        if (is_free(cable.near.link)) add_misplaced(cable, *cable.near.link, Severity::incomplete);
    }

    void find_from_far_end(SoughtCable& cable) {
        const FabricLink* moved =
            cable.joins_switches() ? link_between(cable, [](const FabricLink*) { return true; }) : nullptr;
        if (moved != nullptr) return add_misplaced(cable, *moved, Severity::warning);
        if (is_free(cable.far.link)) add_misplaced(cable, *cable.far.link, Severity::incomplete);
    }

    void give_up(SoughtCable& cable) {
        std::string message = fmt::format("The cable from {}, on {}, has no link",
                                          describe_cable(cable.near.written, cable.far.written), cable.place);
        for (const PlannedEnd* end : {&cable.near, &cable.far}) {
            if (end->device.empty())
                message += fmt::format(". No single device is named '{}'", end->written.name);
        }
        // A host hears only its own switch, so the cables between Ethernet switches cannot be seen.
        const auto is_ethernet = [](const PlannedEnd& end) {
            return end.at_switch != nullptr && !end.at_switch->guid.starts_with("0x");
        };
        if (cable.joins_switches() && (is_ethernet(cable.near) || is_ethernet(cable.far))) {
            if (!std::exchange(said_unseen_, true))
                findings_.push_back(
                    {"cabling-unread", Severity::warning,
                     "The plan's cables between Ethernet switches were not checked, as no host can see them"});
            return;
        }
        findings_.push_back({"cable-missing",
                             Severity::incomplete,
                             message,
                             {cable.near.written, cable.far.written},
                             cable.near.host});
    }

    void add_misplaced(SoughtCable& cable, const FabricLink& link, Severity severity) {
        settle(cable, &link);
        findings_.push_back(
            {"cable-misplaced",
             severity,
             fmt::format("A cable runs from {}, but {} has it from {}", describe_cable(link.a, link.b),
                         cable.place, describe_cable(cable.near.written, cable.far.written)),
             {link.a, link.b},
             cable.near.host});
    }

    void note_if_unplanned(const FabricLink& link, const MaybeText& host) {
        if (!is_free(&link)) return;
        findings_.push_back(
            {"cable-unplanned",
             Severity::warning,
             fmt::format("The cable from {} is not in the plan", describe_cable(link.a, link.b)),
             {link.a, link.b},
             host});
    }

    const CablingGraph& graph_;
    PlanNames names_;
    CablingFindings& findings_;
    std::vector<SoughtCable> cables_;
    std::map<std::pair<std::string, std::string>, std::vector<const FabricLink*>> between_;  // By two devices.
    std::set<const FabricLink*> taken_;
    bool said_unseen_ = false;
};

}  // namespace

PlannedDevices check_cabling_plan(const CablingGraph& graph, CablingFindings& findings) {
    const Cabling& cabling = graph.cabling();
    if (cabling.plan.empty()) return {};
    if (std::ranges::any_of(cabling.links,
                            [](const FabricLink& link) { return link.layer != LinkLayer::unknown; }))
        return PlanCheck(graph, findings).run();
    findings.push_back({"cabling-unread", Severity::incomplete,
                        "The cabling plan was not checked, as no cable could be read"});
    return {};
}

}  // namespace assay::report
