// Switches with fewer uplinks than their peers. A cable that is not there has no ends to read, so they are
// inferred from how the peers are cabled.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/checks.h"

namespace assay::report {
namespace {

using SwitchSet = std::set<const FabricSwitch*>;
// For each switch, the ports that lead to each of its neighbours in one direction.
using PortsTowards = std::map<const FabricSwitch*, std::map<const FabricSwitch*, std::vector<int>>>;
using UplinkCounts = std::map<const FabricSwitch*, int>;

// Switches of two neighbouring levels that are joined to each other: a pod, or a plane of the core.
struct SwitchBlock {
    SwitchSet lower, upper;
};

int uplink_total(const UplinkCounts& counts) {
    int total = 0;
    for (const auto& [upper, count] : counts) total += count;
    return total;
}

class UplinkCheck {
public:
    explicit UplinkCheck(const CablingGraph& graph) {
        const auto number = [](const CableEnd& end) { return parse_number<int>(end.port).value_or(0); };
        for (const FabricLink& link : graph.cabling().links) {
            for (const CableEnd* end : {&link.a, &link.b})
                used_.emplace(graph.find_switch(end->guid), number(*end));
        }
        for (const HostLink& one : graph.host_links()) ++hosts_[one.leaf];
        for (const auto& [link, lower, upper] : graph.switch_links()) {
            if (link->layer != LinkLayer::infiniband || lower->level >= upper->level) continue;
            up_[lower][upper].push_back(number(link->a));
            down_[upper][lower].push_back(number(link->b));
        }
    }

    void run(const SwitchSet& planned, CablingFindings& findings) {
        SwitchSet seen;
        for (const auto& [first, neighbours] : up_) {
            if (seen.contains(first)) continue;
            const SwitchBlock block = block_of(first);
            seen.insert(block.lower.begin(), block.lower.end());
            check_block(block, planned, findings);
        }
    }

private:
    SwitchBlock block_of(const FabricSwitch* first) const {
        SwitchBlock block{.lower = {first}};
        for (std::vector<const FabricSwitch*> open{first}; !open.empty();) {
            const FabricSwitch* next = open.back();
            open.pop_back();
            for (const auto& [upper, ports] : up_.at(next)) {
                if (!block.upper.insert(upper).second) continue;
                for (const auto& [peer, its_ports] : down_.at(upper)) {
                    if (block.lower.insert(peer).second) open.push_back(peer);
                }
            }
        }
        return block;
    }

    UplinkCounts uplinks_of(const FabricSwitch* one) const {
        UplinkCounts counts;
        for (const auto& [upper, ports] : up_.at(one)) counts[upper] = static_cast<int>(ports.size());
        return counts;
    }

    void check_block(const SwitchBlock& block, const SwitchSet& planned, CablingFindings& findings) {
        std::map<std::string, std::map<int, int>> totals, hosts;  // By model.
        std::map<UplinkCounts, int> patterns;
        for (const FabricSwitch* one : block.lower) {
            ++totals[one->model][uplink_total(uplinks_of(one))];
            ++hosts[one->model][hosts_[one]];
            ++patterns[uplinks_of(one)];
        }
        for (const FabricSwitch* one : block.lower) {
            UplinkCounts own = uplinks_of(one);
            const int total = uplink_total(own);
            const auto& [usual, peers] = most_usual(totals.at(one->model));
            if (total >= usual || planned.contains(one)) continue;
            // A leaf that is only partly filled may have been given uplinks in proportion.
            const int full = most_usual(hosts.at(one->model)).first;
            const bool has_enough =
                full > 0 && 4 * hosts_[one] <= 3 * full && total * full >= usual * hosts_[one];
            const std::string evidence =
                fmt::format("{} has {}, compared with {} on {} of its peers", one->name,
                            counted(static_cast<std::size_t>(total), "uplink"), usual, peers);
            const auto add = [&](const std::string& what, const CableEnd& near, const CableEnd& far) {
                findings.push_back({"missing-uplink",
                                    has_enough ? Severity::warning : Severity::incomplete,
                                    fmt::format("{}. {}", evidence, what),
                                    {near, far}});
            };
            const UplinkCounts whole = completed(own, usual, patterns);
            if (whole.empty()) {
                const CableEnd near{one->name, free_ports(one, nullptr, usual - total, block.lower, up_),
                                    one->guid};
                add("Its peers do not show where " + describe_end(near) + " should lead", near, {"unknown"});
            }
            for (const auto& [upper, count] : whole) {
                const int missing = count - own[upper];
                if (missing == 0) continue;
                const CableEnd near{one->name, free_ports(one, upper, missing, block.lower, up_), one->guid};
                const CableEnd far{upper->name, free_ports(upper, one, missing, block.upper, down_),
                                   upper->guid};
                add(fmt::format("Going by their cabling, it lacks {} from {}",
                                counted(static_cast<std::size_t>(missing), "link"), describe_cable(near, far)),
                    near, far);
            }
        }
    }

    // The most usual cabling with `total` uplinks that includes all of `own`. Empty if there is none.
    static UplinkCounts completed(const UplinkCounts& own, int total,
                                  const std::map<UplinkCounts, int>& patterns) {
        std::map<UplinkCounts, int> fitting;
        for (const auto& pattern : patterns) {
            const auto is_included = [&](const auto& uplinks) {
                const auto found = pattern.first.find(uplinks.first);
                return found != pattern.first.end() && found->second >= uplinks.second;
            };
            if (uplink_total(pattern.first) == total && std::ranges::all_of(own, is_included))
                fitting.insert(pattern);
        }
        return fitting.empty() ? UplinkCounts() : most_usual(fitting).first;
    }

    // The ports that are free on `one`, but that most of its peers use for `far`; or for any switch, if that is
    // null.
    std::set<int> used_by_peers(const FabricSwitch* one, const FabricSwitch* far, const SwitchSet& peers,
                                const PortsTowards& towards) const {
        std::map<int, int> votes;
        int voters = 0;
        for (const FabricSwitch* peer : peers) {
            if (peer == one || (far != nullptr && !towards.at(peer).contains(far))) continue;
            ++voters;
            for (const auto& [neighbour, ports] : towards.at(peer)) {
                if (far != nullptr && neighbour != far) continue;
                for (const int port : ports) ++votes[port];
            }
        }
        std::set<int> ports;
        for (const auto& [port, count] : votes) {
            if (2 * count > voters && !used_.contains({one, port})) ports.insert(port);
        }
        return ports;
    }

    std::set<int> gaps_in(const FabricSwitch* one, const PortsTowards& towards) const {
        constexpr int highest_port = 255;
        std::set<int> taken, gaps;
        for (const auto& [neighbour, ports] : towards.at(one)) taken.insert(ports.begin(), ports.end());
        for (int port = std::max(*taken.begin(), 1); port < std::min(*taken.rbegin(), highest_port); ++port) {
            if (!used_.contains({one, port})) gaps.insert(port);
        }
        return gaps;
    }

    // "33,34". Empty unless some evidence points to just as many ports as there are cables missing.
    std::string free_ports(const FabricSwitch* one, const FabricSwitch* far, int missing,
                           const SwitchSet& peers, const PortsTowards& towards) const {
        std::set<int> ports = used_by_peers(one, far, peers, towards);
        if (std::ssize(ports) != missing) ports = used_by_peers(one, nullptr, peers, towards);
        if (std::ssize(ports) != missing) ports = gaps_in(one, towards);
        std::vector<std::string> numbers;
        numbers.reserve(ports.size());
        for (const int port : ports) numbers.push_back(std::to_string(port));
        return std::ssize(ports) == missing ? join(numbers, ",") : "";
    }

    PortsTowards up_, down_;
    std::set<std::pair<const FabricSwitch*, int>> used_;
    std::map<const FabricSwitch*, int> hosts_;
};

}  // namespace

void check_uplinks(const CablingGraph& graph, const PlannedDevices& planned, CablingFindings& findings) {
    if (!graph.cabling().partial) UplinkCheck(graph).run(planned.with_uplinks, findings);
}

}  // namespace assay::report
