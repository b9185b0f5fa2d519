#pragma once

#include "report/record/bmc.h"
#include "report/record/contract.h"
#include "report/record/repairs.h"
#include "report/record/report.h"

namespace assay::report {

inline constexpr const char* fleet_schema = "assay.fleet/1";
// The first label names a report's campaign. The second separates nodes that must not be compared as peers.
inline constexpr const char* campaign_label = "campaign";
inline constexpr const char* class_label = "class";

struct RosterEntry {
    std::string name;
    std::vector<std::string> crashes;  // What it was doing each time that it rebooted before it had finished.
    std::map<std::string, std::string> columns;  // The node list's other cells, such as its rack, by header.
    std::int64_t booted = 0;  // When it last booted, in seconds since 1970 on the collector's clock.
    ASSAY_FIELDS(name, crashes, columns, booted)
};

// The nodes that should have reported.
struct Roster {
    std::string campaign;
    bool fabric = false;  // Whether the nodes were to be tested in pairs too.
    std::vector<RosterEntry> nodes;
    bool soak = false;  // Whether the nodes were to load the network between them during their burn-in.
    std::vector<std::string> follows;  // In a retest: the earlier campaigns.
    ASSAY_FIELDS(campaign, fabric, nodes, soak, follows)
};

struct FleetNode {
    std::string name;
    Result result = Result::incomplete;
    std::vector<Finding> findings;
    MaybeText folder, run_id, kind;
    std::optional<Price> price;
    int gpus = 0;
    std::optional<NodeBmc> bmc;
    MaybeText report;  // The copy of `folder` within the fleet's report.
    double burn_in_seconds = 0;
    std::map<std::string, std::string> columns;  // From the node list.
    std::vector<Asset> assets;
    std::vector<Attempt> history;
    ASSAY_FIELDS(name, result, findings, folder, run_id, kind, price, gpus, bmc, report, burn_in_seconds,
                 columns, assets, history)
};

struct RejectedPart {
    std::string kind;  // As an asset's.
    std::string serial;
    std::string node;
    std::string reason;
    std::optional<Asset> part;
    std::int64_t time = 0;  // Of the test that it failed, in seconds since 1970.
    ASSAY_FIELDS(kind, serial, node, reason, part, time)
};

// The distribution of one result over identical nodes.
struct Spread {
    std::string kind, figure;
    Unit unit = Unit::seconds;
    double median = 0;
    double deviation = 0;  // The robust standard deviation, as a fraction of the median.
    double low = 0, high = 0;
    std::vector<int> counts;  // In equal bins from `low` to `high`.
    ASSAY_FIELDS(kind, figure, unit, median, deviation, low, high, counts)
};

struct FleetReport {
    std::string schema = fleet_schema;
    MaybeText campaign;
    std::string made;
    Verdict verdict;  // Holds only the findings that are not about a single node.
    std::vector<FleetNode> nodes;
    std::vector<RejectedPart> rejected_parts;
    std::vector<Price> rejected_cost;  // What the rejected nodes cost an hour, in each currency.
    std::vector<Spread> spreads;
    std::optional<Fabric> fabric;
    std::optional<Contract> contract;
    std::vector<ScaleCurve> scales;
    std::optional<Cabling> cabling;
    std::vector<BmcDifference> bmc_differences;
    std::optional<Soak> soak;
    std::vector<FleetRound> rounds;
    std::vector<EnclosedReport> reports;
    std::vector<Repair> repairs;
    std::vector<Waiver> waivers;
    std::vector<Ticket> tickets;
    std::map<std::string, std::string> parties;  // The name of each key that was given, by its fingerprint.
    ASSAY_FIELDS(schema, campaign, made, verdict, nodes, rejected_parts, rejected_cost, spreads, fabric,
                 contract, scales, cabling, bmc_differences, soak, rounds, reports, repairs, waivers, tickets,
                 parties)
};

// The schema is a file's first member.
inline bool is_fleet_report(std::string_view text) {
    return text.substr(0, 64).find(fleet_schema) != std::string_view::npos;
}

}  // namespace assay::report
