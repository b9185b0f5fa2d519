#pragma once

#include <set>

#include "report/verdict/fleet/drift.h"
#include "report/verdict/fleet/serials.h"

namespace assay::report {

// Judges many reports together. It takes them one at a time and keeps only a summary of each.
class Fleet {
public:
    explicit Fleet(std::optional<Roster> roster = {}) : roster_(std::move(roster)) {}

    // A node's report, or a group's.
    void add(const Report& report, const std::string& folder);
    // If `node` is empty, the finding is about the whole fleet.
    void add_finding(const std::string& node, Finding finding);
    // `price` is for nodes whose reports have none.
    FleetReport conclude(const std::vector<RejectedPart>& earlier, const std::optional<Price>& price);

private:
    void add_node(const Report& report, const std::string& folder);
    void add_group(const Report& report);
    void check_node_list();
    std::string scope() const;

    std::optional<Roster> roster_;
    std::map<std::string, FleetNode> nodes_;
    FindingsByNode findings_;
    std::set<std::string> paired_, scopes_;
    std::optional<Fabric> fabric_;
    Outliers outliers_;
    Drift drift_;
    Serials serials_;
};

}  // namespace assay::report
