#include "report/verdict/node/order_terms.h"

#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/catalog/probe.h"
#include "report/verdict/node/order_match.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

// By the worst finding about that line of the order, if there is one that counts.
std::optional<Answer> answer_from_findings(const Report& report, const std::string& place) {
    for (const Finding& finding : report.verdict.findings) {
        if (!cites(finding, place) || finding.severity == Severity::warning || finding.rule == "too-few-hosts")
            continue;
        return finding.severity == Severity::reject ? Answer::no : Answer::cannot_tell;
    }
    return std::nullopt;
}

TermReading read_table(const Report& report, const OrderedParts& table) {
    TermReading term{.what = table_name(table), .place = table.place};
    term.met = answer_from_findings(report, table.place).value_or(Answer::yes);
    const PartAssignment assignment(report, *report.order, table.kind);
    std::vector<AssignedPart> parts = assignment.matched(table);
    std::ranges::move(assignment.mismatched(table), back_inserter(parts));
    std::vector<std::string> ordered;
    if (table.count) {
        ordered.push_back(fmt::format("count {}", *table.count));
        term.found.emplace_back("count", std::to_string(parts.size()));
    }
    for (const OrderedProperty& wanted : table.properties) {
        ordered.push_back(wanted.name + " " + join(wanted.any_of, " or "));
        const PartProperty* property = find_property(table.kind, wanted.name);
        for (const AssignedPart& one : parts) {
            const auto fact = one.part->facts.find(wanted.name);
            const bool is_known = property != nullptr && fact != one.part->facts.end();
            const std::pair value(wanted.name,
                                  is_known ? spelled_fact(property->match, fact->second) : "not reported");
            if (std::ranges::count(term.found, value) == 0) term.found.push_back(value);
        }
    }
    term.ordered = join(ordered, ", ");
    return term;
}

TermReading read_floor(const Report& report, const Floor& floor) {
    const bool is_ceiling =
        floor.unit == Unit::seconds || (floor.unit == Unit::ratio && floor.metric != "efficiency");
    TermReading term{.what = floor.probe + " " + floor.metric,
                     .ordered = (is_ceiling ? "at most " : "at least ") + scaled(floor.value, floor.unit),
                     .place = floor.place};
    for (const auto& [name, value] : floor.params) term.what += fmt::format(" {}={}", name, value);
    if (floor.subject) term.what += " subject=" + *floor.subject;
    const Expectation* worst = nullptr;
    for (const Expectation& e : report.expectations) {
        if (e.source != FindingSource::order || e.probe != floor.probe || e.metric != floor.metric ||
            !e.basis.ends_with(" " + floor.place))
            continue;
        if (worst == nullptr || e.percent.value_or(HUGE_VAL) < worst->percent.value_or(HUGE_VAL)) worst = &e;
    }
    const std::optional<Answer> answer = answer_from_findings(report, floor.place);
    term.met = answer.value_or(worst != nullptr ? Answer::yes : Answer::cannot_tell);
    if (worst == nullptr) {
        if (!answer)
            term.awaits = is_link_floor(floor) ? TermReading::Awaits::links : TermReading::Awaits::group;
        return term;
    }
    term.merit = worst->percent.value_or(HUGE_VAL);
    for (const Measurement* m : report.results(floor.probe, floor.metric)) {
        if (!worst->is_about(*m)) continue;
        std::string text = scaled(m->value.value_or(0), m->unit);
        if (ordered_scale(floor) && measured_scale(*m) != ordered_scale(floor))
            text += fmt::format(" at {} hosts", measured_scale(*m).value_or(0));
        if (term.met == Answer::yes && term.merit < 100) text += ", and met it when measured again";
        term.found = {{"", text}};
    }
    return term;
}

// Only a probe that no node runs alone is a term of its own. The others are part of each node's verdict.
TermReading read_probe(const Report& report, const std::string& probe) {
    TermReading term{.what = probe, .ordered = "a result"};
    if (std::ranges::any_of(report.measurements, [&](auto& m) { return m.probe == probe && m.measured(); })) {
        term.found = {{"", "measured"}};
        term.met = Answer::yes;
    } else {
        term.awaits = TermReading::Awaits::group;
    }
    return term;
}

}  // namespace

bool cites(const Finding& finding, const std::string& place) {
    return finding.source == FindingSource::order && contains(finding.message, place + ")");
}

std::vector<TermReading> read_terms(const Report& report) {
    const Order& order = *report.order;
    std::vector<TermReading> terms;
    if (order.burn_in_seconds) {
        const double seconds = report.burn_in && report.run.only.empty() ? report.burn_in->seconds : 0;
        terms.push_back({.what = "burn-in",
                         .ordered = spelled_seconds(*order.burn_in_seconds),
                         .found = {{"", spelled_seconds(seconds)}},
                         .merit = seconds,
                         .met = seconds >= *order.burn_in_seconds ? Answer::yes : Answer::cannot_tell});
    }
    for (const OrderedParts& table : order.parts) terms.push_back(read_table(report, table));
    for (const Floor& floor : order.floors) terms.push_back(read_floor(report, floor));
    for (const std::string& probe : order.probes) {
        if (probe_named(probe).reach == Reach::group) terms.push_back(read_probe(report, probe));
    }
    return terms;
}

}  // namespace assay::report
