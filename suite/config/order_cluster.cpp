#include "suite/config/order_cluster.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/scale.h"

namespace assay::suite {
namespace {

constexpr int most_ordered_nodes = 1000000;

int count_from(const std::string& text, int least) {
    const auto number = parse_number<int>(trim(text));
    if (!number || *number < least || *number > most_ordered_nodes)
        throw InputError("'{}' is not a count of nodes. Give a whole number from {} to {}.", text, least,
                         most_ordered_nodes);
    return *number;
}

void check_allowance(const Order& counts, const std::string& table, const fs::path& source) {
    if (counts.may_be_out && !counts.nodes)
        throw InputError("{}: [{}] has may-be-out, but no count. Add nodes = N to it.", source.string(), table);
    if (counts.may_be_out && counts.may_be_out >= counts.nodes)
        throw InputError("{}: [{}] lets all of its nodes be out. Make may-be-out less than nodes.",
                         source.string(), table);
}

}  // namespace

bool set_count(Order& counts, const std::string& key, const std::string& value) {
    if (key != "nodes" && key != "may-be-out") return false;
    std::optional<int>& count = key == "nodes" ? counts.nodes : counts.may_be_out;
    if (count) throw InputError("{} is given twice. Give one number.", key);
    count = count_from(value, key == "nodes" ? 1 : 0);
    return true;
}

void settle_counts(Order& order, const fs::path& source) {
    int nodes = 0, out = 0;
    for (const Order& kind : order.kinds) {
        check_allowance(kind, "kinds." + kind.name, source);
        if (kind.nodes.has_value() != order.kinds.front().nodes.has_value())
            throw InputError("{}: only some kinds of node have a count. Give each nodes = N.", source.string());
        nodes += kind.nodes.value_or(0);
        out += kind.may_be_out.value_or(0);
    }
    if (nodes > 0 && order.nodes.value_or(nodes) != nodes)
        throw InputError("{}: [cluster] has {} nodes, and its kinds have {}. Make them agree.", source.string(),
                         order.nodes.value_or(0), nodes);
    if (nodes > 0) order.nodes = nodes;
    check_allowance(order, "cluster", source);
    // The cluster's allowance may fall on any kind that sets none, but never takes the last node of one.
    for (Order& kind : order.kinds) {
        if (kind.nodes && !kind.may_be_out)
            kind.may_be_out = std::min(order.may_be_out.value_or(0), *kind.nodes - 1);
    }
    if (order.nodes && !order.may_be_out) order.may_be_out = out;
    for (const Floor& floor : order.floors) {
        if (!order.nodes || ordered_scale(floor) <= order.nodes) continue;
        throw InputError("{}: this floor is for {} hosts, and the order has only {}. Correct one of them.",
                         (source.parent_path() / floor.place).string(), floor.params.at("hosts"), *order.nodes);
    }
}

void settle_scale(Floor& floor) {
    const auto given = floor.params.find("hosts");
    if (given == floor.params.end()) return;
    const int hosts = count_from(given->second, 1);
    given->second = std::to_string(hosts);
    if (floor.probe == probes::job_cg) return;  // It chooses its own scales.
    if (!probe_named(floor.probe).is_collective)
        throw InputError("{} is not a collective, so it cannot have a floor by scale. Remove hosts=.",
                         floor.probe);
    if (floor.subject)
        throw InputError("A floor by scale is for every set of that many hosts. Remove subject=.");
    if (hosts == 1) {
        floor.params.erase(given);
        floor.subject = whole_node;
    } else if (uses_nccl(floor.probe)) {
        std::string& algorithm = floor.params.try_emplace("algorithm", "ring").first->second;
        algorithm = lower(algorithm);
        if (algorithm != "ring" && algorithm != "auto")
            throw InputError(
                "'{}' is not an algorithm that a floor can name. Write algorithm=ring, or algorithm=auto for "
                "NCCL's own choice.",
                algorithm);
    } else if (floor.params.contains("algorithm")) {
        throw InputError("Only NCCL's algorithm can be chosen. Remove algorithm=.");
    }
}

}  // namespace assay::suite
