#include "report/verdict/cabling/plan_names.h"

#include "report/base/text.h"

namespace assay::report {
namespace {

std::string device_key(const std::string& name) {
    std::string key = canonical_name(name);
    // A GUID may have lost its 0x and its leading zeros.
    if (key.starts_with("0x")) key.erase(0, 2);
    if (key.size() >= 12) key.erase(0, key.find_first_not_of('0'));
    return key;
}

// "Ethernet1/7", "Eth1/7" and "1/7" are one port. So are "P07" and "7".
std::string switch_port_key(const std::string& port) {
    const auto digit = port.find_first_of("123456789");
    const std::string key = lower(port.substr(std::min(port.find_first_of("0123456789"), port.size())));
    if (key.empty()) return lower(port);
    return digit != std::string::npos && parse_number<int>(key) ? port.substr(digit) : key;
}

std::string host_port_key(const std::string& port) { return join(split(lower(port), " _-:/"), "-"); }

std::string without_domain(const std::string& name) { return name.substr(0, name.find('.')); }

}  // namespace

PlanNames::PlanNames(const CablingGraph& graph) : graph_(graph) {
    for (const FabricSwitch& one : graph.cabling().switches) {
        for (const std::string& name : {one.name, without_domain(one.name), one.description, one.guid})
            add_name(name, one.guid);
    }
    std::map<std::string, int> links;
    for (const HostLink& one : graph.host_links()) ++links[device_at(one.link->a)];
    for (const HostLink& one : graph.host_links()) {
        const FabricAdapter& adapter = *one.adapter;
        for (const std::string& name : {adapter.host, without_domain(adapter.host), adapter.name, adapter.guid})
            add_name(name, adapter.guid);
        add_host_ports(one, links.at(device_at(one.link->a)) == 1);
    }
    for (const FabricLink& link : graph.cabling().links) {
        for (const CableEnd* end : {&link.a, &link.b}) {
            if (graph.find_switch(end->guid) != nullptr)
                ports_.emplace(std::pair{end->guid, switch_port_key(end->port)}, &link);
        }
    }
}

void PlanNames::add_name(const std::string& name, const std::string& guid) {
    if (name.empty()) return;
    const auto [known, is_new] = guids_.emplace(device_key(name), guid);
    if (!is_new && device_at({.guid = known->second}) != device_at({.guid = guid})) known->second.clear();
}

void PlanNames::add_host_ports(const HostLink& one, bool is_only_link) {
    const CableEnd& end = one.link->a;
    for (const std::string& port :
         {host_port(*one.adapter, end), one.adapter->device, is_only_link ? end.port : ""}) {
        if (!port.empty()) ports_.emplace(std::pair{device_at(end), host_port_key(port)}, one.link);
    }
    ports_.emplace(std::pair{end.guid, end.port}, one.link);
}

std::string PlanNames::device_at(const CableEnd& end) const {
    const FabricAdapter* adapter = graph_.find_adapter(end.guid);
    return adapter != nullptr && !adapter->host.empty() ? "host " + adapter->host : end.guid;
}

PlannedEnd PlanNames::find(const std::string& name, const std::string& port) const {
    PlannedEnd end{.written = {name, port}};
    auto known = guids_.find(device_key(name));
    if (known == guids_.end()) known = guids_.find(device_key(without_domain(name)));
    if (known == guids_.end() || known->second.empty()) return end;
    const std::string& guid = known->second;
    const auto link_at = [&](const std::string& device, const std::string& key) {
        const auto found = ports_.find({device, key});
        return found == ports_.end() || port.empty() ? nullptr : found->second;
    };
    end.device = device_at({.guid = guid});
    end.at_switch = graph_.find_switch(guid);
    if (end.at_switch != nullptr) {
        end.written = {end.at_switch->name, port, guid};
        end.link = link_at(guid, switch_port_key(port));
        return end;
    }
    const FabricAdapter& adapter = *graph_.find_adapter(guid);
    end.host = adapter.host;
    end.link = link_at(end.device, host_port_key(port));
    const bool names_the_adapter = device_key(without_domain(name)) != device_key(without_domain(adapter.host));
    if (end.link == nullptr && names_the_adapter) end.link = link_at(guid, port);
    if (end.link != nullptr) end.written = end.link->a;
    return end;
}

}  // namespace assay::report
