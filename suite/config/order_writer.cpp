#include "suite/config/order_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/input/document.h"
#include "report/verdict/node/order_match.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/scale.h"
#include "suite/config/order_file.h"

namespace assay::suite {
namespace {

// The keys of a table that asks for this part. Versions change often, so they are written commented
// out.
std::string keys_for(const std::string& kind, const PartFacts& part) {
    std::string keys;
    for (const PartProperty& property : part_properties()) {
        if (kind != property.kind || !part.facts.contains(property.name)) continue;
        const std::string name = property.name;
        const std::string fact = spelled_fact(property.match, part.facts.at(name));
        const bool is_number = property.match == Match::at_least || property.match == Match::exactly ||
                               property.match == Match::flag;
        const bool says_nothing =
            fact == "0" || fact.starts_with("0 ") || fact.starts_with("0.0 ") || fact != printable(fact);
        if (says_nothing) continue;
        keys += fmt::format("{}{} = {}\n", is_version(property.match) ? "# " : "", name,
                            is_number ? fact : toml_string(fact));
    }
    return keys;
}

// For each table's name, the subjects that it stands for.
using TableMembers = std::map<std::string, std::set<std::string>>;

std::string tables_for(const Report& report, const std::string& kind) {
    std::map<std::string, std::set<std::string>> alike;
    for (const PartFacts& part : parts_of_kind(report, kind)) {
        if (part.has_link) alike[keys_for(kind, part)].insert(part.subject);
    }
    std::string text;
    for (int number = 1; const auto& [keys, subjects] : alike) {
        if (kind == "software") return keys.empty() ? "" : "\n# [software]\n" + keys;
        if (!is_countable(kind)) return keys.empty() ? "" : fmt::format("\n[{}]\n{}", kind, keys);
        const std::string name = fmt::format("{}-{}", kind, number++);
        text += fmt::format("\n[{}.{}]\ncount = {}\n{}", kind, name, subjects.size(), keys);
    }
    return text;
}

// What a floor must name to find this result again on a machine whose serials differ.
std::string subject_word(const Report& report, const Measurement& m, const TableMembers& tables) {
    if (m.subject == whole_node) return "node";
    const RdmaPort* port = find_port(report, m.subject);
    const auto is_measured = [&](const std::string& subject) {
        return std::ranges::any_of(report.results(m.probe, m.metric), [&](const Measurement* other) {
            return other->subject.ends_with(subject) && is_judgeable(report, *other);
        });
    };
    for (const auto& [name, subjects] : tables) {
        if (subjects.contains(port != nullptr ? port->name() : m.subject) &&
            std::ranges::all_of(subjects, is_measured))
            return name;
    }
    return Subject(m.subject).is(SubjectKind::pair) ? "*>*" : "*";
}

// The longest gap is one event, and a share can be 0: neither repeats within any margin.
bool can_have_floor(const Report& report, const Measurement& m) {
    return m.headline && m.unit != Unit::ratio && m.probe != probes::system_jitter &&
           !contains(to_text(m.params), "program=") && is_judgeable(report, m);
}

// Nodes that differ in these are of different kinds, even if the larger would meet the order for the smaller.
std::string hardware_signature(const Report& report) {
    const Inventory& has = report.inventory;
    return fmt::format("{} {} {} {} {}", has.cpu.threads,
                       std::lround(4 * std::log2(1.0 + static_cast<double>(has.memory_bytes))), has.gpus.size(),
                       has.rdma_ports.size(), has.disks.size());
}

bool meets_tables(const Report& report, const Order& order) {
    return std::ranges::all_of(order.parts, [&](const OrderedParts& table) {
        const PartAssignment assignment(report, order, table.kind);
        return assignment.lacking(table) == 0 &&
               std::ranges::all_of(assignment.matched(table),
                                   [](const AssignedPart& one) { return one.shortfall.unreported.empty(); });
    });
}

std::string list_key(const char* key, const std::vector<std::string>& items) {
    if (items.empty()) return "";
    std::string text = fmt::format("{} = [\n", key);
    for (const std::string& item : items) text += fmt::format("    {},\n", toml_string(item));
    return text + "]\n";
}

}  // namespace

OrderWriter::Kind& OrderWriter::kind_for(const Report& report) {
    const std::string signature = hardware_signature(report);
    for (Kind& kind : kinds_) {
        if (kind.signature == signature && meets_tables(report, kind.parsed)) return kind;
    }
    Kind kind{.signature = signature};
    for (const std::string part : {"node", "cpu", "memory", "gpus", "nics", "rdma-ports", "disks", "software"})
        kind.tables += tables_for(report, part);
    if (contains(kind.tables, "\n[")) kind.parsed = parse_order(kind.tables, "the new order");
    return kinds_.emplace_back(std::move(kind));
}

OrderWriter::WrittenFloor& OrderWriter::note_floor(WrittenFloors& floors, const std::string& key,
                                                   const Measurement& m) const {
    const double value = m.value.value_or(0);
    const Interval bounds = m.interval.value_or(Interval{value, value});
    const bool higher = m.better == Better::higher;
    const double limit = higher ? bounds.low * (1 - margin_) : bounds.high / (1 - margin_);
    WrittenFloor& floor = floors.try_emplace(key, WrittenFloor{limit, m.unit, {}}).first->second;
    floor.value = higher ? std::min(floor.value, limit) : std::max(floor.value, limit);
    return floor;
}

void OrderWriter::add_node(const std::string& name, const Report& report) {
    const auto known =
        std::ranges::find_if(kinds_, [&](const Kind& kind) { return kind.nodes.contains(name); });
    Kind& kind = known != kinds_.end() ? *known : kind_for(report);
    kind.nodes.insert(name);
    if (report.order) kind.intended.insert(report.order->intended.begin(), report.order->intended.end());
    TableMembers tables;
    for (const OrderedParts& table : kind.parsed.parts) {
        if (!is_countable(table.kind)) continue;
        for (const std::string& subject : ordered_subjects(report, kind.parsed, table))
            tables[table.name].insert(subject);
    }
    for (const Measurement* m : results_of_phase(report, report.final_phase())) {
        if (is_shared_result(report, *m)) continue;
        if (!report.run.between_only) kind.probes[m->probe].insert(name);
        if (!can_have_floor(report, *m)) continue;
        const std::string key = fmt::format("{} subject={}", result_name(*m), subject_word(report, *m, tables));
        note_floor(kind.floors, key, *m).nodes.insert(name);
    }
}

void OrderWriter::add_group(const Report& group) {
    for (const Measurement* m : results_of_phase(group, group.final_phase())) {
        if (m->subject != whole_node || !can_have_floor(group, *m) || family_of(m->probe) == Family::group)
            continue;
        const std::optional<int> hosts =
            probe_named(m->probe).is_collective ? measured_scale(*m) : std::nullopt;
        note_floor(between_hosts_,
                   result_name(*m) +
                       (hosts ? fmt::format("{} hosts={}", uses_nccl(m->probe) ? " algorithm=auto" : "", *hosts)
                              : " subject=group"),
                   *m);
    }
    for (const ScaleCurve& curve : scale_curves(group)) {
        for (const ScalePoint& point : curve.points) {
            note_floor(between_hosts_, fmt::format("{} hosts={}", curve.result, point.hosts),
                       {.unit = curve.unit,
                        .better = curve.unit == Unit::seconds ? Better::lower : Better::higher,
                        .value = point.worst});
        }
    }
}

std::size_t OrderWriter::nodes() const {
    std::size_t count = 0;
    for (const Kind& kind : kinds_) count += kind.nodes.size();
    return count;
}

std::string OrderWriter::lists_of(const Kind& kind) {
    std::vector<std::string> probes;
    for (const Probe& probe : catalog()) {
        const auto ran = kind.probes.find(probe.name);
        if (ran != kind.probes.end() && ran->second == kind.nodes) probes.emplace_back(probe.name);
    }
    return list_key("probes", probes) + list_key("intended", {kind.intended.begin(), kind.intended.end()});
}

// Only the results that this many nodes have.
std::string OrderWriter::lines_of(const WrittenFloors& floors, std::size_t nodes) {
    std::string text;
    for (const auto& [key, floor] : floors) {
        if (floor.nodes.size() == nodes)
            text += fmt::format("{} = \"{}\"\n", toml_string(key), scaled(floor.value, floor.unit));
    }
    return text;
}

std::string OrderWriter::text(const std::string& name, bool is_cluster) const {
    const auto table = [](const std::string& title, const std::string& lines) {
        return lines.empty() ? "" : fmt::format("\n[{}]\n{}", title, lines);
    };
    const std::string heading = fmt::format("name = {}\n", toml_string(name));
    const std::string counts =
        table("cluster", is_cluster ? fmt::format("nodes = {}\nmay-be-out = 0\n", nodes()) : "");
    const std::string between = lines_of(between_hosts_, 0);
    if (kinds_.size() == 1) {
        const Kind& only = kinds_.front();
        return heading + lists_of(only) + counts + only.tables +
               table("floors", lines_of(only.floors, nodes()) + between);
    }
    std::string text = heading + counts + table("floors", between);
    for (int number = 1; const Kind& kind : kinds_) {
        const std::string title = fmt::format("kinds.kind-{}", number++);
        text += table(title, fmt::format("nodes = {}\n", kind.nodes.size()) +
                                 list_key("names", {kind.nodes.begin(), kind.nodes.end()}) + lists_of(kind));
        text +=
            replace_all(replace_all(kind.tables, "\n[", "\n[" + title + "."), "\n# [", "\n# [" + title + ".");
        text += table(title + ".floors", lines_of(kind.floors, kind.nodes.size()));
    }
    return text;
}

std::string order_text_from(const Report& report, double margin) {
    OrderWriter writer(margin);
    writer.add_node(report.node.name, report);
    return fmt::format("# From run {} of {}. The floors are {:g}% worse than its results.\n",
                       printable(report.run.id), printable(report.run.started), margin * 100) +
           writer.text("like " + report.node.name, false);
}

}  // namespace assay::suite
