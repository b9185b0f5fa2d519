#include "report/verdict/fleet/contract.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/scale.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

// One term, over all the reports that have it.
class TermSummary {
public:
    explicit TermSummary(const TermReading& first) : first_(&first) {}

    bool is_of(const TermReading& term) const {
        return term.place == first_->place && term.what == first_->what;
    }
    bool is_undecided() const { return answers_.empty(); }
    const TermReading& first() const { return *first_; }

    void add(const TermReading& term, const MaybeText& kind) {
        kinds_.insert(kind);
        if (term.awaits != TermReading::Awaits::nothing) return;
        answers_.insert(term.met);
        if (term.merit) {
            if (worst_ == nullptr || term.merit < worst_->merit) worst_ = &term;
            return;
        }
        for (const auto& [key, value] : term.found) {
            if (!values_.contains(key)) keys_.push_back(key);
            values_[key].insert(value);
        }
    }

    ContractTerm term(bool has_several_kinds) const {
        std::vector<std::string> found;
        if (worst_ != nullptr && !worst_->found.empty()) found.push_back(worst_->found.front().second);
        for (const std::string& key : keys_) found.push_back(trim(key + " " + spelled_values(values_.at(key))));
        const bool is_of_one_kind = has_several_kinds && kinds_.size() == 1 && *kinds_.begin();
        return {(is_of_one_kind ? kinds_.begin()->value_or("") + ": " : "") + first_->what, first_->ordered,
                found.empty() ? "not measured" : join(found, ", "),
                answers_.contains(Answer::no)       ? Answer::no
                : answers_ == std::set{Answer::yes} ? Answer::yes
                                                    : Answer::cannot_tell};
    }

private:
    static std::string spelled_values(const std::set<std::string>& values) {
        if (values.size() <= 3) return join({values.begin(), values.end()}, " or ");
        return fmt::format("{} or {} others", *values.begin(), values.size() - 1);
    }

    const TermReading* first_;
    const TermReading* worst_ = nullptr;
    std::set<Answer> answers_;
    std::set<MaybeText> kinds_;
    std::vector<std::string> keys_;
    std::map<std::string, std::set<std::string>> values_;
};

template <class Readings>
std::vector<TermSummary> summarize_terms(const std::vector<const Readings*>& all) {
    std::vector<TermSummary> summaries;
    for (const Readings* readings : all) {
        for (const TermReading& term : readings->terms) {
            auto summary = std::ranges::find_if(summaries, [&](const TermSummary& s) { return s.is_of(term); });
            if (summary == summaries.end()) summary = summaries.emplace(summary, term);
            summary->add(term, readings->kind);
        }
    }
    return summaries;
}

struct NodeTally {
    int accepted = 0, rejected = 0, open = 0;

    void add(Result result) {
        ++(result == Result::accept ? accepted : result == Result::reject ? rejected : open);
    }
};

// `counts` is the order, or one of its kinds.
Answer check_count(const Order& counts, const std::string& what, const NodeTally& tally, FleetReport& fleet) {
    const int ordered = counts.nodes.value_or(0);
    const int out = counts.may_be_out.value_or(0);
    const int needed = ordered - out;
    // A node that gave no report may yet be accepted.
    const int possible = std::max(ordered - tally.rejected, tally.accepted + tally.open);
    const Answer met = tally.accepted >= needed ? Answer::yes
                       : possible < needed      ? Answer::no
                                                : Answer::cannot_tell;
    const std::string terms =
        out == 0 ? std::to_string(ordered) : fmt::format("{}, of which {} may be out", ordered, out);
    fleet.contract->terms.push_back({what, terms, fmt::format("{} accepted", tally.accepted), met});
    if (met == Answer::yes) return met;
    fleet.verdict.findings.push_back(
        {"too-few-nodes", met == Answer::no ? Severity::reject : Severity::incomplete, "fleet",
         fmt::format("The order needs {} accepted {}{}. So far {} accepted, and {} rejected", needed, what,
                     out == 0 ? "" : " (" + terms + ")", tally.accepted, tally.rejected),
         "Have the other nodes delivered or repaired, and test them.", FindingSource::order});
    return met;
}

Finding uncovered_term(const TermReading& term, const std::string& subject, const char* remedy) {
    return {"order-unmeasured",
            Severity::incomplete,
            subject,
            fmt::format("The order requires {}{}, which no test between hosts measured", term.what,
                        term.place.empty() ? "" : " (" + term.place + ")"),
            remedy,
            FindingSource::order};
}

}  // namespace

ContractCheck::Readings ContractCheck::read(const Report& report) {
    if (!report.order) return {};
    const Order& order = *report.order;
    const std::string key = order.sha256.empty() ? "named " + order.name : order.sha256;
    orders_.try_emplace(key, Order{.name = order.name,
                                   .sha256 = order.sha256,
                                   .nodes = order.nodes,
                                   .may_be_out = order.may_be_out,
                                   .kinds = order.kinds});
    return {key, order.kind, read_terms(report), {}};
}

void ContractCheck::add_node(const std::string& name, const Report& report) { nodes_[name] = read(report); }

void ContractCheck::add_links(const std::string& name, const Report& host) { links_[name] = read(host); }

void ContractCheck::add_group(const Report& group) {
    groups_.push_back(read(group));
    groups_.back().curves = scale_curves(group);
}

// The commonest of the orders that have terms for a cluster. Without one, the order that all nodes share, if
// any.
std::string ContractCheck::chosen_order() const {
    std::map<std::string, std::size_t> all, for_a_cluster;
    for (const auto& [name, node] : nodes_) {
        ++all[node.order];
        const bool awaits = std::ranges::any_of(
            node.terms, [](const TermReading& term) { return term.awaits != TermReading::Awaits::nothing; });
        if (!node.order.empty() && (awaits || orders_.at(node.order).nodes)) ++for_a_cluster[node.order];
    }
    if (for_a_cluster.empty()) return all.size() == 1 ? all.begin()->first : "";
    return std::ranges::max_element(for_a_cluster, {}, [](const auto& order) { return order.second; })->first;
}

std::vector<const ContractCheck::Readings*> ContractCheck::readings_for(
    const std::string& order, const std::set<std::string>& left_out) const {
    std::vector<const Readings*> all;
    for (const auto* by_name : {&nodes_, &links_}) {
        for (const auto& [name, readings] : *by_name) {
            if (readings.order == order && !left_out.contains(name)) all.push_back(&readings);
        }
    }
    for (const Readings& group : groups_) {
        if (group.order == order) all.push_back(&group);
    }
    return all;
}

// A group's miss that no finding cites any more was repaired and tested again.
void ContractCheck::forget_repaired_misses(const std::vector<Finding>& standing) {
    const auto was_repaired = [&](const TermReading& term) {
        return term.met != Answer::yes && term.awaits == TermReading::Awaits::nothing &&
               std::ranges::none_of(standing,
                                    [&](const Finding& finding) { return cites(finding, term.place); });
    };
    for (Readings& group : groups_) {
        if (std::erase_if(group.terms, was_repaired) > 0) group.curves.clear();
    }
}

void ContractCheck::find(FindingsByNode& findings) {
    forget_repaired_misses(findings[""]);
    const std::string order = chosen_order();
    if (order.empty()) return;
    for (const auto& [name, node] : nodes_) {
        if (node.order != order) {
            findings[name].push_back(Finding{
                "other-order", Severity::incomplete, whole_node,
                fmt::format("It was not checked against the same text of the order '{}' as the other nodes",
                            orders_.at(order).name),
                "Give the order to 'assay fleet' with --expect.", FindingSource::order});
            continue;
        }
        std::vector<const Readings*> own{&node};
        if (const auto links = links_.find(name); links != links_.end() && links->second.order == order)
            own.push_back(&links->second);
        for (const TermSummary& term : summarize_terms(own)) {
            if (term.is_undecided() && term.first().awaits == TermReading::Awaits::links)
                findings[name].push_back(
                    uncovered_term(term.first(), whole_node, "Test this node in a group."));
        }
    }
    for (const TermSummary& term : summarize_terms(readings_for(order, {}))) {
        if (term.is_undecided() && term.first().awaits == TermReading::Awaits::group)
            findings[""].push_back(uncovered_term(
                term.first(), "fleet",
                "Run enough hosts as one group with --expect, and judge that report with the others."));
    }
}

bool ContractCheck::count_nodes(const Order& order, FleetReport& fleet) const {
    NodeTally all;
    std::map<MaybeText, NodeTally> by_kind;
    for (const FleetNode& node : fleet.nodes) {
        const auto readings = nodes_.find(node.name);
        all.add(node.result);
        by_kind[readings == nodes_.end() ? std::nullopt : readings->second.kind].add(node.result);
    }
    bool is_met = check_count(order, "nodes", all, fleet) == Answer::yes;
    for (const Order& kind : order.kinds) {
        if (!kind.nodes) continue;
        NodeTally tally = by_kind[kind.name];
        tally.open += by_kind[std::nullopt].open;
        is_met = check_count(kind, "nodes of kind " + kind.name, tally, fleet) == Answer::yes && is_met;
    }
    return is_met;
}

void ContractCheck::conclude(FleetReport& fleet) const {
    for (const Readings& group : groups_) merge_curves(fleet.scales, group.curves);
    const std::string key = chosen_order();
    if (key.empty()) return;
    const Order& order = orders_.at(key);
    fleet.contract = {order.name, order.sha256, {}};
    std::set<std::string> out;
    if (order.nodes && count_nodes(order, fleet)) {
        for (const FleetNode& node : fleet.nodes) {
            if (node.result != Result::accept) out.insert(node.name);
        }
    }
    if (!out.empty()) {
        fleet.verdict.findings.push_back(
            {"nodes-out", Severity::warning, "fleet",
             "The order's count is met without these nodes, which are not accepted: " +
                 some_of({out.begin(), out.end()}),
             "Keep them out of service until they pass.", FindingSource::order});
    }
    for (const TermSummary& term : summarize_terms(readings_for(key, out)))
        fleet.contract->terms.push_back(term.term(order.kinds.size() > 1));
    if (!order.nodes) return;
    // A changed report could hide the reject of any node, so it cannot count as one that is out.
    for (const FleetNode& node : fleet.nodes) {
        std::ranges::copy_if(node.findings, back_inserter(fleet.verdict.findings),
                             [](const Finding& finding) { return finding.rule == "tampered"; });
    }
    std::ranges::stable_sort(fleet.verdict.findings, {}, &Finding::severity);
    fleet.verdict.result = result_of(fleet.verdict.findings);
}

}  // namespace assay::report
