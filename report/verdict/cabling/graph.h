#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "report/record/cabling.h"

namespace assay::report {

struct HostLink {
    const FabricLink* link;
    const FabricAdapter* adapter;
    const FabricSwitch* leaf;
};

struct SwitchLink {
    const FabricLink* link;
    const FabricSwitch *lower, *upper;  // They can be on one level.
};

// A fabric's links, joined to the devices at their ends. It points into `cabling`, which must outlive it.
class CablingGraph {
public:
    explicit CablingGraph(const Cabling& cabling);

    const Cabling& cabling() const { return cabling_; }
    // Without the links inside switches, of routers, and between two adapters.
    const std::vector<HostLink>& host_links() const { return host_links_; }
    const std::vector<SwitchLink>& switch_links() const { return switch_links_; }
    // Null if there is none.
    const FabricSwitch* find_switch(const std::string& guid) const;
    const FabricAdapter* find_adapter(const std::string& guid) const;

private:
    const Cabling& cabling_;
    std::unordered_map<std::string, const FabricSwitch*> switches_;
    std::unordered_map<std::string, const FabricAdapter*> adapters_;
    std::vector<HostLink> host_links_;
    std::vector<SwitchLink> switch_links_;
};

// "leaf1 port 33 (0x2c5eab0300b87b40)"
std::string describe_end(const CableEnd& end);
std::string describe_cable(const CableEnd& one, const CableEnd& other);
// The port as its host names it: "mlx5_0:1", or "eth0".
std::string host_port(const FabricAdapter& adapter, const CableEnd& end);
// "4x NDR"
std::string width_and_speed(const FabricLink& link);
// The subject of a switch port's counters in `Cabling::errors`.
std::string counter_subject(const CableEnd& end);

// A tie goes to the greater value. `counts` must not be empty.
template <class Value>
const auto& most_usual(const std::map<Value, int>& counts) {
    return *std::max_element(counts.rbegin(), counts.rend(),
                             [](const auto& a, const auto& b) { return a.second < b.second; });
}

}  // namespace assay::report
