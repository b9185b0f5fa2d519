#include "suite/cluster/group_cabling.h"

#include "report/verdict/cabling/wiring.h"
#include "suite/cabling/cabling_settings.h"
#include "suite/cabling/readers.h"
#include "suite/cluster/rail_map.h"
#include "suite/config/setters.h"
#include "suite/inventory/rails.h"

namespace assay::suite {
namespace {

// Empty if the port is on none of them.
std::string rail_of_port(const RdmaUse& rails, const std::string& host, const RdmaPort& port) {
    const std::vector<std::string>& own = rails.ports_of(host);
    const auto found = std::ranges::find(own, port.name());
    return found == own.end() ? "" : rails.ports.at(static_cast<std::size_t>(found - own.begin()));
}

}  // namespace

void check_cabling_settings(const Settings& settings) {
    const bool is_read =
        discovers_cabling(settings, image_identity().has_value()) || is_cabling_file(settings.cabling);
    if (!settings.cabling_plan.empty() && !is_read)
        throw InputError("--cabling-plan needs the real cabling to compare it with. Add --cabling discover.");
    given_cabling(settings);
}

GroupCabling::GroupCabling(const Settings& settings, const GroupRun& run, const std::set<std::string>& hosts)
    : settings_(settings), run_(run) {
    try {
        cabling_ = given_cabling(settings);
    } catch (const InputError& error) {
        cabling_.unread.emplace_back(error.what());
    }
    const auto inventories = inventories_of(run.reports, hosts);
    const RdmaUse rails = map_rails(inventories, false, hosts.size() / 2 + 1).use;
    const std::vector<std::string> tested =
        rails.ports.empty() ? split(settings.group.interface, ",") : rails.ports;
    rails_ = {tested.begin(), tested.end()};
    if (discovers_cabling(settings, run.group.run.image.has_value())) {
        run.progress.begin("cabling", 0);
        add_ethernet(rails);
        const bool has_infiniband = std::ranges::any_of(
            inventories, [](const auto& host) { return has_infiniband_rail(*host.second); });
        if (has_infiniband || (cabling_.links.empty() && !settings.cabling.empty())) {
            Inventory here = read_machine().inventory;
            choose_rails(settings.ports, here);
            survey_.emplace(here, cabling_).read_errors();
        }
        if (cabling_.links.empty() && !settings.cabling.empty())
            cabling_.unread.emplace_back("No host heard a switch through LLDP");
    } else if (settings.cabling.empty() && !settings.campaign.empty()) {
        cabling_ = slurms_cabling().value_or(Cabling());
    }
    name_adapters(rails);
    arrange_fabric(cabling_);
    if (!cabling_.links.empty() || !cabling_.unread.empty() || !cabling_.plan.empty())
        run.group.cabling = cabling_;
}

// An adapter's description is not reliable: in Assay's image, every host has the same name.
void GroupCabling::name_adapters(const RdmaUse& rails) {
    std::map<std::string, std::pair<std::string, const RdmaPort*>> ports;  // By GUID.
    std::map<std::string, std::string> hosts;                              // By their short names.
    for (const auto& [host, report] : run_.reports) {
        hosts[lower(host.substr(0, host.find('.')))] = host;
        for (const RdmaPort& port : report.inventory.rdma_ports) {
            if (port.guid && port.has_link()) ports[*port.guid] = {host, &port};
        }
    }
    std::map<std::string, std::pair<std::string, const RdmaPort*>> owners;  // By the adapter's GUID.
    for (FabricLink& link : cabling_.links) {
        for (const CableEnd* end : {&link.a, &link.b}) {
            const auto found = ports.find(end->port_guid.value_or(""));
            if (found == ports.end()) continue;
            owners[end->guid] = found->second;
            link.rail = rail_of_port(rails, found->second.first, *found->second.second);
        }
    }
    for (FabricAdapter& adapter : cabling_.adapters) {
        if (const auto owner = owners.find(adapter.guid); owner != owners.end()) {
            adapter.host = owner->second.first;
            adapter.device = owner->second.second->device;
        } else if (!run_.reports.contains(adapter.host) && hosts.contains(lower(adapter.host))) {
            adapter.host = hosts.at(lower(adapter.host));
        }
    }
}

void GroupCabling::add_ethernet(const RdmaUse& rails) {
    for (const auto& [host, report] : run_.reports) {
        const Inventory& inventory = report.inventory;
        for (const PortHealth& port : report.health.ports) {
            if (!port.neighbour) continue;
            const auto rdma = std::ranges::find(inventory.rdma_ports, port.name, &RdmaPort::interface);
            const auto nic = std::ranges::find(inventory.nics, port.name, &Nic::name);
            std::string rail = rails.ports.empty() ? port.name : "";
            if (!rails.ports.empty() && rdma != inventory.rdma_ports.end())
                rail = rail_of_port(rails, host, *rdma);
            add_lldp_link(host, nic != inventory.nics.end() ? *nic : Nic{port.name}, rail, *port.neighbour,
                          cabling_);
        }
    }
    if (!cabling_.links.empty()) cabling_.sources.emplace_back("LLDP");
}

std::map<std::string, std::string> GroupCabling::leaves() const {
    std::map<std::string, std::string> leaves = settings_.leaves;
    const CablingGraph graph(cabling_);
    for (const auto& [host, leaf] : leaf_of_hosts(graph, rails_)) leaves.emplace(host, leaf->name);
    return leaves;
}

void GroupCabling::finish() {
    if (!survey_ || !survey_->found_fabric() || run_.supervisor.is_stopping()) return;
    run_.progress.begin("switch counters", 0);
    survey_->read_errors();
    run_.group.cabling = cabling_;
}

}  // namespace assay::suite
