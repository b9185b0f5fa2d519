// Writes an order from the report of a known good machine.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/input/document.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/order_parts.h"
#include "report/verdict/node/parts.h"
#include "suite/config/order_file.h"

namespace assay::suite {
namespace {

// The keys of a table that asks for this part. Firmware versions change often, so they are written commented
// out.
std::string keys_for(const std::string& kind, const PartFacts& part) {
    std::string keys;
    for (const PartProperty& property : part_properties()) {
        if (kind != property.kind || !part.facts.contains(property.name)) continue;
        const std::string name = property.name;
        const std::string fact = spelled_fact(property.match, part.facts.at(name));
        const bool is_number = property.match == Match::at_least || property.match == Match::exactly;
        const bool says_nothing = fact.starts_with("0 ") || fact.starts_with("0.0 ") || fact != printable(fact);
        if (says_nothing) continue;
        keys += fmt::format("{}{} = {}\n", name == "firmware" || name == "microcode" ? "# " : "", name,
                            is_number ? fact : toml_string(fact));
    }
    return keys;
}

// For each table's name, the subjects that it stands for.
using TableMembers = std::map<std::string, std::set<std::string>>;

std::string tables_for(const Report& report, const std::string& kind, TableMembers& members) {
    std::map<std::string, std::set<std::string>> alike;
    for (const PartFacts& part : parts_of_kind(report, kind)) {
        if (part.has_link) alike[keys_for(kind, part)].insert(part.subject);
    }
    std::string text;
    for (int number = 1; const auto& [keys, subjects] : alike) {
        if (!is_countable(kind)) return keys.empty() ? "" : fmt::format("\n[{}]\n{}", kind, keys);
        const std::string name = fmt::format("{}-{}", kind, number++);
        members[name] = subjects;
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

std::string floors_for(const Report& report, double margin, const TableMembers& tables) {
    std::map<std::string, std::pair<double, Unit>> floors;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        // The longest gap is one event, and a share can be 0: neither repeats within any margin.
        const bool repeats = m.unit != Unit::ratio && m.probe != probes::system_jitter &&
                             !contains(to_text(m.params), "program=");
        if (!m.measured() || m.phase != phase || !m.headline || !repeats || !is_judgeable(report, m)) continue;
        const double value = m.value.value_or(0);
        const Interval bounds = m.interval.value_or(Interval{value, value});
        const bool higher = m.better == Better::higher;
        const double limit = higher ? bounds.low * (1 - margin) : bounds.high / (1 - margin);
        const std::string key = fmt::format("{} subject={}", result_name(m), subject_word(report, m, tables));
        double& worst = floors.try_emplace(key, limit, m.unit).first->second.first;
        worst = higher ? std::min(worst, limit) : std::max(worst, limit);
    }
    std::string text;
    for (const auto& [key, floor] : floors)
        text += fmt::format("{} = \"{}\"\n", toml_string(key), scaled(floor.first, floor.second));
    return text.empty() ? "" : "\n[floors]\n" + text;
}

}  // namespace

std::string order_text_from(const Report& report, double margin) {
    std::string text = fmt::format("# From run {} of {}. The floors are {:g}% worse than its results.\n",
                                   printable(report.run.id), printable(report.run.started), margin * 100);
    text += fmt::format("name = {}\nprobes = [\n", toml_string("like " + report.node.name));
    const Phase phase = report.final_phase();
    for (const Probe& probe : catalog()) {
        const auto ran = [&](const Measurement& m) {
            return m.probe == probe.name && m.measured() && m.phase == phase;
        };
        if (std::ranges::any_of(report.measurements, ran)) text += fmt::format("    \"{}\",\n", probe.name);
    }
    text += "]\n";
    if (report.order && !report.order->intended.empty())
        text += fmt::format("intended = [\"{}\"]\n", join(report.order->intended, "\", \""));
    TableMembers tables;
    for (const std::string kind : {"node", "cpu", "memory", "gpus", "nics", "rdma-ports", "disks"})
        text += tables_for(report, kind, tables);
    return text + floors_for(report, margin, tables);
}

}  // namespace assay::suite
