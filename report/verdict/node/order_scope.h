#pragma once

#include "report/record/report.h"

// An order describes a cluster. These say which share of it each report is checked against.
namespace assay::report {

// The label that marks the report of a group's host.
inline constexpr const char* group_run_label = "group-run";

// What is ordered for every node, with what is ordered for one of the order's kinds.
Order order_of_kind(const Order& order, const Order& kind);
// For this node: as the kind that its class or its name says, or else as the kind that it is most like.
Order order_for_node(const Order& order, const Report& node);
// For a host that measured only its links, and whose own tests are in another report.
Order order_for_links(const Order& of_node, const Report& host);
// For the results of several hosts together.
Order order_for_group(const Order& order);

// True even while the group runs, and its members are not yet listed.
bool is_group_report(const Report& report);
// Whether this is one node's own run, and the tests between hosts are left to its fleet.
bool awaits_its_cluster(const Report& report);
// Whether it is about the links between two hosts.
bool is_link_floor(const Floor& floor);
// Whether no node can meet it alone.
bool needs_other_hosts(const Floor& floor);

}  // namespace assay::report
