#pragma once

#include <set>

#include "report/record/fleet.h"
#include "report/verdict/fleet/outliers.h"
#include "report/verdict/node/order_terms.h"

namespace assay::report {

// Checks a fleet against the order that its reports were judged by: the count of nodes, and the terms that no
// single report decides.
class ContractCheck {
public:
    // The reports must be judged. A later one replaces an earlier one of that node.
    void add_node(const std::string& name, const Report& report);
    // From a run in which the host measured only its links.
    void add_links(const std::string& name, const Report& host);
    void add_group(const Report& group);
    // A group that is too small for the order says so, but its fleet may have other groups.
    static bool is_decided_by_fleet(const Finding& of_group) { return of_group.rule == "too-few-hosts"; }

    // Call it once, with all that stands against the fleet. It adds the terms that no report covered.
    void find(FindingsByNode& findings);
    // Adds the contract and the curves, once each node has its result. If the order counts the nodes, that
    // count decides the verdict in place of the worst node.
    void conclude(FleetReport& fleet) const;

private:
    struct Readings {
        std::string order;  // A key of `orders_`. Empty if it had none.
        MaybeText kind;
        std::vector<TermReading> terms;
        std::vector<ScaleCurve> curves;
    };

    Readings read(const Report& report);
    void forget_repaired_misses(const std::vector<Finding>& standing);
    std::string chosen_order() const;
    std::vector<const Readings*> readings_for(const std::string& order,
                                              const std::set<std::string>& left_out) const;
    // Returns whether enough nodes were accepted.
    bool count_nodes(const Order& order, FleetReport& fleet) const;

    std::map<std::string, Order> orders_;  // Only their names and counts.
    std::map<std::string, Readings> nodes_, links_;
    std::vector<Readings> groups_;
};

}  // namespace assay::report
