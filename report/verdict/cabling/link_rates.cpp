// Links that trained to fewer lanes, or to a lower speed, than their peers.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/checks.h"

namespace assay::report {
namespace {

constexpr std::size_t fewest_peer_links = 3;

struct RatedLink {
    const FabricLink* link;
    std::string owner;  // The host or the lower switch. Empty for a host without a name.
    MaybeText host;
    std::vector<std::string> kinds;  // The sets of peers that it belongs to, the narrowest first.
};

// A host's storage ports may be slower than its rails by design, and so may another kind of host.
std::vector<RatedLink> rated_links(const CablingGraph& graph, const HostNames& hosts) {
    std::vector<RatedLink> links;
    for (const auto& [link, adapter, leaf] : graph.host_links()) {
        const std::string model = fmt::format("{} {}", adapter->model, hosts.contains(adapter->host));
        links.push_back({link, adapter->host, adapter->host, {model + " " + link->rail, model}});
    }
    for (const auto& [link, lower, upper] : graph.switch_links()) {
        const std::string tier =
            fmt::format("level {} {} to {} {}", lower->level, lower->model, upper->level, upper->model);
        links.push_back({link, lower->guid, std::nullopt, {tier}});
    }
    std::erase_if(links, [](const RatedLink& one) { return one.link->bits_per_second <= 0; });
    return links;
}

struct PeerLinks {
    std::size_t count = 0;
    std::map<double, int> rates;
    std::map<double, const FabricLink*> examples;
};

}  // namespace

void check_link_rates(const CablingGraph& graph, const HostNames& hosts, CablingFindings& findings) {
    const std::vector<RatedLink> links = rated_links(graph, hosts);
    std::map<std::string, PeerLinks> by_kind;
    std::map<std::pair<std::string, std::string>, double> fastest;  // By owner and widest kind.
    for (const RatedLink& one : links) {
        for (const std::string& kind : one.kinds) {
            PeerLinks& peers = by_kind[kind];
            ++peers.count;
            ++peers.rates[one.link->bits_per_second];
            peers.examples.emplace(one.link->bits_per_second, one.link);
        }
        double& best = fastest[{one.owner, one.kinds.back()}];
        best = std::max(best, one.link->bits_per_second);
    }
    for (const RatedLink& one : links) {
        const bool has_close_peers = by_kind.at(one.kinds.front()).count >= fewest_peer_links;
        const PeerLinks& peers = by_kind.at(has_close_peers ? one.kinds.front() : one.kinds.back());
        const auto& [rate, count] = most_usual(peers.rates);
        if (one.link->bits_per_second >= rate) continue;
        // Split cables and older hosts are slower on purpose, but then all of a device's links are alike.
        const bool stands_out =
            has_close_peers && !one.owner.empty() && fastest.at({one.owner, one.kinds.back()}) >= rate;
        const FabricLink& usual = *peers.examples.at(rate);
        const bool lost_lanes = one.link->width == 1 && usual.width > 1;
        findings.push_back(
            {"link-degraded",
             stands_out || lost_lanes ? Severity::reject : Severity::incomplete,
             fmt::format("The link from {} runs at {}, compared with {} on {}",
                         describe_cable(one.link->a, one.link->b), width_and_speed(*one.link),
                         width_and_speed(usual), counted(static_cast<std::size_t>(count), "similar link")),
             {one.link->a, one.link->b},
             one.host});
    }
}

}  // namespace assay::report
