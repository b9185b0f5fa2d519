// Which of a node's runs count.
#include "report/verdict/fleet/history.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/input/dates.h"
#include "report/verdict/node/rules.h"

namespace assay::report {

void FleetHistory::add_finding(const std::string& node, Finding finding) {
    nodes_[node].findings.push_back(std::move(finding));
}

void FleetHistory::refit(NodeHistory& node, FittedParts parts) const {
    for (FittedPart& part : parts) {
        const FittedPart* before = find_fitted(node.parts, part.asset);
        part.since = before != nullptr ? before->since : round_;
        const std::string& kind = part.asset.kind;
        if (before == nullptr && (kind == "node" || kind == "nic" || kind == "transceiver"))
            node.rewired_in = node.run.round > 0 ? round_ : 0;
    }
    for (FittedPart& part : node.parts) {
        if (find_fitted(parts, part.asset) == nullptr) node.removed.push_back(std::move(part));
    }
    node.parts = std::move(parts);
    node.moved.clear();
}

bool FleetHistory::only_supplements(const NodeHistory& node, const Report& report, const FittedParts& parts) {
    const auto is_warning = [](const Finding& finding) { return finding.severity == Severity::warning; };
    const auto is_harmless = [&](const Finding& finding) {
        return is_warning(finding) || finding.rule == "burn-in-short" || finding.rule == "order-unmeasured";
    };
    const auto was_there = [&](const FittedPart& part) {
        return find_fitted(node.parts, part.asset) != nullptr;
    };
    return node.faults.empty() && std::ranges::all_of(node.findings, is_warning) &&
           std::ranges::all_of(report.verdict.findings, is_harmless) && parts.size() == node.parts.size() &&
           std::ranges::all_of(parts, was_there);
}

Admission FleetHistory::add_run(const std::string& name, const Report& report, const RunOrigin& origin) {
    NodeHistory& node = nodes_[name];
    const auto same_run = node.seen.lower_bound({report.run.id, ""});
    const bool is_partial = report.run.interim || !report.run.omitted.empty() ||
                            (report.burn_in && report.burn_in->state == BurnState::running);
    if (is_partial && same_run != node.seen.end() && same_run->first == report.run.id)
        return Admission::ignored;
    if (!node.seen.insert({report.run.id, origin.copy.sha256}).second) return Admission::ignored;

    FittedParts parts = fitted_parts(report);
    const std::vector<Finding>& found = report.verdict.findings;
    const TestScope scope(report);
    const bool is_second = node.tested_in == round_;
    const std::string other = std::exchange(node.latest, origin).folder;
    node.tested_in = round_;
    if (is_second || (origin.time > 0 && origin.time < node.run.time)) {
        // The findings of every report count, so that a good run cannot hide a bad one.
        node.findings.insert(node.findings.end(), found.begin(), found.end());
        node.owed.widen(scope);
        std::ranges::copy_if(parts, std::back_inserter(node.removed), [&](const FittedPart& part) {
            return find_fitted(node.parts, part.asset) == nullptr;
        });
        if (is_second) {
            add_finding(name,
                        {"several-reports", Severity::incomplete, whole_node,
                         fmt::format("The reports {} and {} have the same node name", other, origin.folder),
                         "Give each node its own --name, and give each round of tests a folder of its own."});
        } else {
            add_finding(
                name, {"retest-older", Severity::incomplete, whole_node,
                       fmt::format("Its report of round {} is from {}, before that of round {} from {}", round_,
                                   shown_time(origin.time), node.run.round, shown_time(node.run.time)),
                       "Name the rounds from the first to the last. If the node's clock is wrong, set it "
                       "and test the node again."});
        }
        return Admission::ignored;
    }
    const std::vector<std::string> lacking = scope.lacks(node.owed);
    if (!lacking.empty() && only_supplements(node, report, parts)) return Admission::supplements;

    refit(node, std::move(parts));
    if (node.run.round == 0) node.first_time = origin.time;
    node.last_time = std::max(node.last_time, origin.time);
    node.run = {round_, origin.time, origin.folder, origin.copy.folder};
    node.owed.widen(scope);
    node.findings = found;
    if (!lacking.empty()) {
        add_finding(name, {"narrower", Severity::incomplete, whole_node,
                           "Its retest lacks what an earlier round had: " + some_of(lacking),
                           "Test it again with the settings of its first test. If the order has changed, give "
                           "the new one with --expect."});
    }
    return Admission::counts;
}

bool FleetHistory::add_group(const Report& report, const RunOrigin& origin) {
    takes_link_findings_ = seen_groups_.insert({report.run.id, origin.copy.sha256}).second;
    if (!takes_link_findings_) return false;
    GroupRun& group = groups_.emplace_back();
    group.run = {round_, origin.time, origin.folder, origin.copy.folder, TestScope(report)};
    for (const Member& member : report.members) {
        if (!member.folder) continue;
        group.hosts.insert(member.host);
        NodeHistory& node = nodes_[member.host];
        if (report.fabric && origin.time >= node.first_time) node.paired_in = round_;
        node.last_time = std::max(node.last_time, origin.time);
    }
    return true;
}

void FleetHistory::add_link_finding(const std::string& node, Finding finding) {
    if (takes_link_findings_) groups_.back().findings[node].push_back(std::move(finding));
}

// A fault between nodes may show only under the load of them all, so its repeat needs every host that is fit.
const FleetHistory::GroupRun* FleetHistory::repeat_of(const GroupRun& earlier, const std::string& node) const {
    for (const GroupRun& later : groups_) {
        if (later.run.round != round_ || earlier.run.round == round_ || later.run.time < earlier.run.time)
            continue;
        const auto is_covered = [&](const std::string& host) {
            return later.hosts.contains(host) || !nodes_.at(host).faults.empty();
        };
        const bool has_hosts =
            node.empty() ? std::ranges::all_of(earlier.hosts, is_covered) : later.hosts.contains(node);
        if (has_hosts && later.hosts.size() > 1 && later.run.scope.lacks(earlier.run.scope).empty())
            return &later;
    }
    return nullptr;
}

void FleetHistory::find(FindingsByNode& findings) const {
    const auto append = [&](const std::string& name, const std::vector<Finding>& more) {
        if (!more.empty()) findings[name].insert(findings[name].end(), more.begin(), more.end());
    };
    for (const auto& [name, node] : nodes_) append(name, node.findings);
    for (const GroupRun& group : groups_) {
        for (const auto& [name, found] : group.findings) append(name, found);
    }
    for (const auto& [name, node] : nodes_) {
        if (node.paired_in == 0 || node.paired_in >= node.rewired_in) continue;
        findings[name].push_back({"not-paired", Severity::incomplete, whole_node,
                                  "Its board, a NIC or a transceiver was changed after it was tested in pairs",
                                  "Test it against other nodes again."});
    }
    find_duplicates(findings);
}

bool FleetHistory::was_paired(const std::string& node) const {
    return nodes_.contains(node) && nodes_.at(node).paired_in > 0;
}

bool FleetHistory::was_retested(const std::string& node) const {
    return nodes_.contains(node) && nodes_.at(node).run.round > 1;
}

bool FleetHistory::was_tested_now(const std::string& node) const {
    return nodes_.contains(node) && nodes_.at(node).tested_in == round_;
}

}  // namespace assay::report
