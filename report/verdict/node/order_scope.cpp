#include "report/verdict/node/order_scope.h"

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/record/fleet.h"
#include "report/verdict/node/order_match.h"
#include "report/verdict/node/order_names.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

// The order's name and counts, without its terms.
Order heading_of(const Order& order) {
    Order heading{.name = order.name,
                  .intended = order.intended,
                  .sha256 = order.sha256,
                  .nodes = order.nodes,
                  .may_be_out = order.may_be_out,
                  .kind = order.kind};
    for (const Order& kind : order.kinds)
        heading.kinds.push_back({.name = kind.name, .nodes = kind.nodes, .may_be_out = kind.may_be_out});
    return heading;
}

void merge_table(std::vector<OrderedParts>& tables, const OrderedParts& own) {
    const auto common = std::ranges::find(tables, table_name(own), table_name);
    if (common == tables.end()) return tables.push_back(own);
    OrderedParts merged = own;
    if (!merged.count) merged.count = common->count;
    for (const OrderedProperty& property : common->properties) {
        if (std::ranges::count(own.properties, property.name, &OrderedProperty::name) == 0)
            merged.properties.push_back(property);
    }
    *common = merged;
}

// From -1 to 1. An ordered number is a minimum, but a node with far more is likely of another kind, and one
// with slightly less is likely a faulty node of this kind.
double likeness_of_fact(const Report& node, const OrderedParts& table, const OrderedProperty& wanted,
                        const PartFacts& part) {
    const PartProperty* property = find_property(table.kind, wanted.name);
    if (property == nullptr || !part.facts.contains(wanted.name)) return 0;
    const double found = number_in(part.facts, wanted.name).value_or(0);
    const double ordered = wanted.number.value_or(0);
    if (ordered <= 0) return fact_matches(node, *property, wanted, part) ? 1 : -1;
    return 2 * std::min(found, ordered) / std::max(found, ordered) - 1;
}

// What decides between kinds, the weightiest first.
struct Likeness {
    double instance_type = 0;
    bool agrees_on_gpus = false;
    double parts = 0;
    auto operator<=>(const Likeness&) const = default;
};

Likeness likeness_to(const Order& order, const Report& node) {
    const bool orders_gpus = std::ranges::count(order.parts, "gpus", &OrderedParts::kind) > 0;
    Likeness likeness{.agrees_on_gpus = orders_gpus != node.inventory.gpus.empty()};
    for (const OrderedParts& table : order.parts) {
        if (is_countable(table.kind)) {
            const PartAssignment assignment(node, order, table.kind);
            likeness.parts += assignment.wanted(table) - 2 * assignment.lacking(table);
            continue;
        }
        for (const PartFacts& part : parts_of_kind(node, table.kind)) {
            for (const OrderedProperty& wanted : table.properties)
                (wanted.name == "instance-type" ? likeness.instance_type : likeness.parts) +=
                    likeness_of_fact(node, table, wanted, part);
        }
    }
    return likeness;
}

const Order& kind_of_node(const Order& order, const Report& node) {
    const auto label = node.run.labels.find(class_label);
    for (const Order& kind : order.kinds) {
        if (label != node.run.labels.end() && lower(label->second) == kind.name) return kind;
    }
    for (const Order& kind : order.kinds) {
        if (std::ranges::any_of(kind.names, [&](auto& glob) { return text_matches(glob, node.node.name); }))
            return kind;
    }
    std::vector<Likeness> scores;
    scores.reserve(order.kinds.size());
    for (const Order& kind : order.kinds) scores.push_back(likeness_to(order_of_kind(order, kind), node));
    return *(order.kinds.begin() + (std::max_element(scores.begin(), scores.end()) - scores.begin()));
}

// An order that states a GPU's power limit, or that ECC is off, intends it where the GPUs agree.
void intend_stated_settings(Order& order, const Report& node) {
    for (const OrderedParts& table : order.parts) {
        if (table.kind != "gpus" || PartAssignment(node, order, table.kind).lacking(table) > 0) continue;
        for (const OrderedProperty& property : table.properties) {
            if (property.name == "power-limit") order.intended.emplace_back("gpu-power-limit");
            if (property.name == "ecc" && property.number == 0) order.intended.emplace_back("gpu-ecc-off");
        }
    }
}

}  // namespace

Order order_of_kind(const Order& order, const Order& kind) {
    Order merged = order;
    merged.kinds = heading_of(order).kinds;
    merged.kind = kind.name;
    for (const OrderedParts& table : kind.parts) merge_table(merged.parts, table);
    for (const auto list : {&Order::probes, &Order::health, &Order::intended}) {
        for (const std::string& name : kind.*list) {
            if (std::ranges::count(merged.*list, name) == 0) (merged.*list).push_back(name);
        }
    }
    merged.floors.insert(merged.floors.end(), kind.floors.begin(), kind.floors.end());
    return merged;
}

Order order_for_node(const Order& order, const Report& node) {
    Order own = order.kinds.empty() ? order : order_of_kind(order, kind_of_node(order, node));
    intend_stated_settings(own, node);
    return own;
}

Order order_for_links(const Order& of_node, const Report& host) {
    Order links = heading_of(of_node);
    for (const Floor& floor : of_node.floors) {
        if (floor.subject != whole_node && !host.results(floor.probe, floor.metric).empty())
            links.floors.push_back(floor);
    }
    // A floor may name a table of ports.
    std::ranges::copy_if(of_node.parts, back_inserter(links.parts),
                         [](const OrderedParts& table) { return table.kind == "rdma-ports"; });
    return links;
}

Order order_for_group(const Order& order) {
    Order shared = heading_of(order);
    shared.kind.reset();
    std::ranges::copy_if(order.floors, back_inserter(shared.floors), [](const Floor& floor) {
        return probe_named(floor.probe).reach != Reach::node && floor.subject != whole_node &&
               !is_link_floor(floor);
    });
    std::ranges::copy_if(order.probes, back_inserter(shared.probes),
                         [](const std::string& probe) { return probe_named(probe).reach == Reach::group; });
    return shared;
}

bool is_group_report(const Report& report) {
    return !report.members.empty() || std::ranges::count(report.run.required, probes::group_host.name) > 0;
}

bool awaits_its_cluster(const Report& report) {
    const auto& labels = report.run.labels;
    return report.order && (report.order->nodes || labels.contains(campaign_label)) &&
           !labels.contains(group_run_label) && !is_group_report(report);
}

bool is_link_floor(const Floor& floor) {
    return contains(floor.subject.value_or(""), ">") && probe_named(floor.probe).runs_in_pairs();
}

bool needs_other_hosts(const Floor& floor) {
    return ordered_scale(floor) || probe_named(floor.probe).reach == Reach::group || is_link_floor(floor) ||
           floor.subject == all_hosts || floor.params.contains("path");
}

}  // namespace assay::report
