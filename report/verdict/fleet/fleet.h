#pragma once

#include <set>

#include "report/verdict/fleet/contract.h"
#include "report/verdict/fleet/drift.h"
#include "report/verdict/fleet/history.h"
#include "report/verdict/fleet/port_drift.h"
#include "report/verdict/fleet/soak_parts.h"
#include "report/verdict/fleet/waivers.h"

namespace assay::report {

// Judges many reports together. It takes them one at a time and keeps only a summary of each.
class Fleet {
public:
    explicit Fleet(std::optional<Roster> roster = {}, std::vector<Repair> repairs = {});

    // Ends a round of tests. The reports that follow are retests.
    void next_round(std::optional<Roster> roster);
    // A node's report, or a group's. `copy` is where the fleet's report keeps it.
    void add(const Report& report, const std::string& folder, const EnclosedReport& copy = {});
    // From a host's report within the group that was added last.
    void add_link_finding(const std::string& node, Finding finding);
    void add_link_terms(const std::string& name, const Report& host) { contract_.add_links(name, host); }
    // A finding that no retest removes. If `node` is empty, it is about the whole fleet.
    void add_finding(const std::string& node, Finding finding);
    // `price` is for nodes whose reports have none.
    FleetReport conclude(const std::vector<RejectedPart>& earlier, const std::optional<Price>& price,
                         std::vector<Waiver> waivers = {}, const WaiverPolicy& policy = {});

private:
    void start_round(std::optional<Roster> roster);
    std::int64_t time_of(const Report& report) const;
    void add_node(const Report& report, const RunOrigin& origin);
    void add_group(const Report& report, const RunOrigin& origin);
    void add_fabric(const Fabric& fabric);
    void add_soak(const Soak& soak);
    void add_soak_part(const Report& report, const RunOrigin& origin);
    void add_whole_soak(const SoakParts& parts, const std::string& id, const RunOrigin& origin);
    void end_soak();
    void note_absences();
    void check_node_list(FindingsByNode& findings) const;
    void check_retests_were_compared(FindingsByNode& findings) const;
    // Returns all that stands against the fleet, but for the open faults of earlier rounds.
    FindingsByNode end_round();
    std::string scope() const;

    std::optional<Roster> roster_;                // Of the current round.
    std::map<std::string, RosterEntry> listed_;   // By any round.
    std::map<std::string, std::int64_t> booted_;  // In the current round.
    bool has_node_list_ = false, all_need_pairs_ = false;
    std::set<std::string> need_pairs_, need_soak_;
    std::vector<FleetRound> rounds_;
    std::map<std::string, FleetNode> nodes_;
    std::map<std::string, std::string> plans_;
    std::map<std::string, std::string> failed_as_;  // The kind of a node that was slow or rejected.
    FindingsByNode findings_;
    int fabric_round_ = 0;
    std::optional<Fabric> fabric_;
    std::optional<Cabling> cabling_;
    SoakParts soak_parts_;  // Of the current round.
    RunOrigin soak_origin_;
    std::optional<Soak> soak_;
    Outliers outliers_;
    Drift drift_;
    PortDrift port_drift_;
    FleetHistory history_;
    ContractCheck contract_;
};

}  // namespace assay::report
