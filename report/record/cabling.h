#pragma once

#include <vector>

#include "report/record/counters.h"

// How a fabric is cabled. Nothing here is a judgement.
namespace assay::report {

// Outside InfiniBand, a switch's chassis id or a device's name stands in for its GUID.
struct CableEnd {
    std::string name;  // A switch's name, or a host and its adapter: "gpu01 mlx5_0".
    std::string port;  // Empty if unknown.
    std::string guid;  // Of the switch or the adapter.
    std::optional<std::string> port_guid;
    ASSAY_FIELDS(name, port, guid, port_guid)
};

struct FabricSwitch {
    std::string name;  // Unique in its fabric.
    std::string guid;
    std::string description;
    std::string model;  // Its device id.
    int level = 0;      // 1 for a leaf, 2 for a spine, and so on. 0 if it leads to no host.
    ASSAY_FIELDS(name, guid, description, model, level)
};

// An aggregation node is the SHARP engine inside a switch, which the fabric lists as an adapter.
enum class AdapterKind { host, aggregation_node, router };
constexpr auto names(AdapterKind) { return std::array{"host", "aggregation-node", "router"}; }

struct FabricAdapter {
    std::string name;
    std::string guid;
    std::string description;
    std::string model;
    AdapterKind kind = AdapterKind::host;
    std::string host, device;  // Empty if unknown.
    ASSAY_FIELDS(name, guid, description, model, kind, host, device)
};

enum class LinkLayer { infiniband, ethernet, unknown };
constexpr auto names(LinkLayer) { return std::array{"infiniband", "ethernet", "unknown"}; }
constexpr LinkLayer if_unknown(LinkLayer) { return LinkLayer::unknown; }

struct FabricLink {
    CableEnd a, b;  // `a` is the end nearer to the hosts.
    LinkLayer layer = LinkLayer::infiniband;
    int width = 0;               // Lanes. This and the rate are 0 if unknown.
    std::string speed;           // Of a lane: "NDR".
    double bits_per_second = 0;  // Of the whole link.
    std::string rail;            // For a host's link: a name that the same port has on every host.
    ASSAY_FIELDS(a, b, layer, width, speed, bits_per_second, rail)
};

// A row of a cabling plan, in the user's words.
struct PlannedCable {
    std::string from, from_port, to, to_port, label;
    std::int64_t line = 0;
    ASSAY_FIELDS(from, from_port, to, to_port, label, line)
};

struct Cabling {
    std::vector<std::string> sources;  // Tools and files.
    std::vector<FabricSwitch> switches;
    std::vector<FabricAdapter> adapters;
    std::vector<FabricLink> links;
    std::vector<CableEnd> unconnected;  // Ports without a link, if the source lists them.
    std::vector<Counter> errors;        // Of switch ports, by the subject GUID/PORT. Zeros are left out.
    double watched_seconds = 0;         // Between the two readings of `errors`.
    std::vector<PlannedCable> plan;
    bool partial = false;             // Links may exist that are not listed.
    std::vector<std::string> unread;  // What could not be read, and why.
    ASSAY_FIELDS(sources, switches, adapters, links, unconnected, errors, watched_seconds, plan, partial,
                 unread)
};

}  // namespace assay::report
