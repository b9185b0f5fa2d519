#include "report/verdict/cabling/graph.h"

#include <fmt/core.h>

#include "report/base/text.h"

namespace assay::report {

CablingGraph::CablingGraph(const Cabling& cabling) : cabling_(cabling) {
    for (const FabricSwitch& one : cabling.switches) switches_.emplace(one.guid, &one);
    for (const FabricAdapter& one : cabling.adapters) adapters_.emplace(one.guid, &one);
    for (const FabricLink& link : cabling.links) {
        const FabricSwitch* upper = find_switch(link.b.guid);
        if (upper == nullptr) continue;
        const FabricAdapter* adapter = find_adapter(link.a.guid);
        if (const FabricSwitch* lower = find_switch(link.a.guid)) {
            switch_links_.push_back({&link, lower, upper});
        } else if (adapter != nullptr && adapter->kind == AdapterKind::host) {
            host_links_.push_back({&link, adapter, upper});
        }
    }
}

const FabricSwitch* CablingGraph::find_switch(const std::string& guid) const {
    const auto found = switches_.find(guid);
    return found == switches_.end() ? nullptr : found->second;
}

const FabricAdapter* CablingGraph::find_adapter(const std::string& guid) const {
    const auto found = adapters_.find(guid);
    return found == adapters_.end() ? nullptr : found->second;
}

std::string describe_end(const CableEnd& end) {
    std::string text = end.name;
    if (!end.port.empty()) text += (contains(end.port, ",") ? " ports " : " port ") + end.port;
    return end.guid.empty() || end.guid == end.name ? text : fmt::format("{} ({})", text, end.guid);
}

std::string describe_cable(const CableEnd& one, const CableEnd& other) {
    return describe_end(one) + " to " + describe_end(other);
}

std::string host_port(const FabricAdapter& adapter, const CableEnd& end) {
    return adapter.device + (adapter.device.empty() || end.port.empty() ? "" : ":") + end.port;
}

std::string width_and_speed(const FabricLink& link) {
    return link.width > 0 ? fmt::format("{}x {}", link.width, link.speed) : "";
}

std::string counter_subject(const CableEnd& end) { return end.port_guid.value_or(end.guid) + "/" + end.port; }

}  // namespace assay::report
