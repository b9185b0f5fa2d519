// Opens a fault for each reject, and closes it after a repair and a retest.
#include <fmt/core.h>

#include <ranges>

#include "report/base/text.h"
#include "report/input/dates.h"
#include "report/verdict/fleet/history.h"
#include "report/verdict/fleet/waivers.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

bool rejects(const Finding& finding) { return finding.severity == Severity::reject; }

bool has_finding(const std::vector<Finding>& findings, const Finding& wanted) {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.severity == wanted.severity && is_same_finding(finding, wanted);
    });
}

// The vendor must look at such a node, although none of its parts can be named.
bool shows_a_dead_node(const Finding& finding) {
    return finding.rule == "missing" || finding.rule == "crashed" || finding.rule == "silent";
}

// A finding about the part itself has a more exact remedy than one from a comparison.
int remedy_rank(const Finding& finding) {
    const int by_source = finding.rule == "rejected-before"           ? 0
                          : finding.source == FindingSource::counters ? 1
                          : finding.source == FindingSource::run      ? 2
                          : finding.rule == "outlier"                 ? 4
                                                                      : 3;
    const Subject subject(finding.subject);
    const bool is_indirect = subject.is(SubjectKind::node) || subject.is(SubjectKind::pair);
    return 100 * static_cast<int>(finding.severity) + (is_indirect ? 10 : 0) + by_source;
}

}  // namespace

const FleetHistory::TestRun* FleetHistory::retest_of(const OpenFinding& open, const std::string& name) const {
    if (!open.group) return nodes_.at(name).run.round == round_ ? &nodes_.at(name).run : nullptr;
    const GroupRun* repeat = repeat_of(groups_.at(*open.group), name);
    return repeat != nullptr ? &repeat->run : nullptr;
}

void FleetHistory::note_repair(const std::string& name, const OpenFault& fault, const Repair& row) {
    NodeHistory& node = nodes_.at(name);
    const bool is_fitted = find_fitted(node.parts, fault.part) != nullptr;
    const auto bad = bad_parts_.find(identity_of(fault.part));
    // It may have failed again elsewhere, since this repair.
    if (bad != bad_parts_.end() && bad->second.round <= fault.findings.back().run.round &&
        (is_fitted || (row.action == RepairAction::repaired && is_serial_of(row.part, fault.part))))
        bad_parts_.erase(bad);
    // What was taken out to cure a fault is faulty, even if no finding named it.
    for (const FittedPart& part : node.removed) {
        if (row.action == RepairAction::replaced && holds_its_fault(part.asset) &&
            is_serial_of(row.part, part.asset))
            bad_parts_.try_emplace(identity_of(part.asset),
                                   BadPart{part.asset, name, fault.findings.front().finding.message,
                                           fault.findings.front().run.round, fault.failed});
    }
    const auto may_be_successor = [&](const FittedPart& part) {
        return part.asset.kind == fault.part.kind && part.since > fault.findings.front().run.round;
    };
    if (holds_its_fault(fault.part) && !is_fitted && std::ranges::none_of(node.parts, may_be_successor)) {
        node.findings.push_back(
            {"part-left-out", Severity::incomplete, whole_node,
             fmt::format("The {} was taken out, and no other has taken its place", describe_asset(fault.part)),
             "Fit the new part, and test the node again."});
    }
}

void FleetHistory::settle_fault(const std::string& name, OpenFault& fault, const std::vector<Asset>& faulty,
                                bool exact) {
    const auto is_retested = [&](const OpenFinding& open) { return retest_of(open, name) != nullptr; };
    const auto first = std::ranges::find_if(fault.findings, is_retested);
    if (first == fault.findings.end()) return;
    if (fault.repaired_in == 0) {
        const NodeHistory& node = nodes_.at(name);
        const Retest retest{name,   node.parts,   node.removed,
                            round_, fault.failed, retest_of(*first, name)->time};
        const Repair* row =
            name.empty() ? repairs_.take_for_link(fault.part.slot, fault.findings.back().run.round, retest)
            : exact      ? repairs_.take_exact(fault.part, retest)
                         : repairs_.take_related(fault.part, faulty, retest);
        if (row == nullptr) {
            fault.refusal = fmt::format("The retest of round {} does not clear the {}. {}", round_,
                                        describe_asset(fault.part), repairs_.why_refused(fault.part, retest));
            return;
        }
        fault.repaired_in = round_;
        fault.refusal.reset();
        note_repair(name, fault, *row);
    }
    std::erase_if(fault.findings, is_retested);
}

void FleetHistory::settle() {
    find_shared_serials();
    // The faults between nodes have the first name, and must come last: a node's repair may have cured them.
    for (auto& entry : std::views::reverse(nodes_)) {
        std::vector<OpenFault>& faults = entry.second.faults;
        std::vector<Asset> faulty;
        faulty.reserve(faults.size());
        for (const OpenFault& fault : faults) faulty.push_back(fault.part);
        for (const bool exact : {true, false}) {
            for (OpenFault& fault : faults) settle_fault(entry.first, fault, faulty, exact);
        }
        std::erase_if(faults, [](const OpenFault& fault) { return fault.findings.empty(); });
    }
    for (GroupRun& group : groups_)
        std::erase_if(group.findings,
                      [&](const auto& found) { return repeat_of(group, found.first) != nullptr; });
    if (round_ > 1) find_moved_parts();
    if (bad_parts_.empty()) return;
    for (auto& [name, node] : nodes_) find_returned_parts(name, node);
}

FleetHistory::OpenFinding FleetHistory::origin_of(const std::string& name, const Finding& finding) const {
    for (std::size_t index = groups_.size(); index-- > 0;) {
        const GroupRun& group = groups_[index];
        if (group.findings.contains(name) && has_finding(group.findings.at(name), finding))
            return {finding, {group.run.round, group.run.time, group.run.folder, group.run.copy}, index};
    }
    return {finding, nodes_.at(name).run};
}

void FleetHistory::open_faults(const std::string& name, const std::vector<Finding>& findings) {
    NodeHistory& node = nodes_[name];
    if (std::ranges::none_of(findings, rejects)) return;
    const std::vector<Asset> parts = parts_at_fault(name, node.parts, node.removed, findings);
    for (std::size_t i = 0; i < findings.size(); ++i) {
        if (!rejects(findings[i])) continue;
        const OpenFinding open = origin_of(name, findings[i]);
        if (name.empty() && !open.group) continue;  // It is worked out anew in each round.
        auto fault = std::ranges::find_if(node.faults,
                                          [&](const OpenFault& f) { return is_same_part(f.part, parts[i]); });
        if (fault == node.faults.end()) fault = node.faults.insert(fault, {parts[i]});
        // It failed again, so there is no passed retest to explain.
        if (open.run.round == round_ && node.run.round == round_ && fault->repaired_in == 0)
            fault->refusal.reset();
        const auto is_it = [&](const OpenFinding& old) { return is_same_finding(old.finding, open.finding); };
        const auto known = std::ranges::find_if(fault->findings, is_it);
        if (known != fault->findings.end() && known->run.round == open.run.round) {
            known->finding = open.finding;
            continue;
        }
        std::erase_if(fault->findings, is_it);
        fault->findings.push_back(open);
        fault->failed = std::max(fault->failed, open.run.time);
        fault->repaired_in = 0;
        const std::string identity = identity_of(parts[i]);
        if (identity.empty() || shared_.contains(identity)) continue;
        BadPart& bad =
            bad_parts_.try_emplace(identity, BadPart{parts[i], name, findings[i].message}).first->second;
        bad.round = std::max(bad.round, open.run.round);
        bad.time = std::max(bad.time, open.run.time);
    }
}

void FleetHistory::record(const FindingsByNode& findings) {
    for (const auto& [name, found] : findings) open_faults(name, found);
    for (auto& [name, node] : nodes_) {
        if (node.run.round == round_ && node.faults.empty())
            repairs_.take_confirmed({name, node.parts, node.removed, round_, node.first_time, node.run.time});
        Attempt attempt{.round = round_};
        if (findings.contains(name)) {
            std::ranges::copy_if(findings.at(name), std::back_inserter(attempt.findings),
                                 [](const Finding& finding) { return finding.severity != Severity::warning; });
        }
        for (const OpenFault& fault : node.faults) {
            if (fault.refusal)
                attempt.findings.push_back({"no-repair", Severity::reject, whole_node, *fault.refusal, ""});
        }
        std::ranges::stable_sort(attempt.findings, {}, &Finding::severity);
        attempt.result = node.faults.empty() ? result_of(attempt.findings) : Result::reject;
        if (node.tested_in == round_) {
            attempt.report = node.latest.copy.folder;
            attempt.started = node.latest.time > 0 ? shown_time(node.latest.time) : "";
        }
        if (attempt.report || node.attempts.empty() || node.attempts.back().result != attempt.result)
            node.attempts.push_back(std::move(attempt));
    }
    ++round_;
}

void FleetHistory::add_open_faults(FindingsByNode& findings) const {
    std::set<std::string> known;
    for (const auto& [name, node] : nodes_) {
        known.insert(lower(name));
        for (const OpenFault& fault : node.faults) {
            for (const OpenFinding& open : fault.findings) {
                if (!has_finding(findings[name], open.finding)) findings[name].push_back(open.finding);
            }
        }
        if (node.run.round == 0) continue;
        // A part that only a retest has seen may be the new one, so the row cannot be held against it.
        const int round = std::max(node.run.round, 2);
        for (Finding& finding :
             repairs_.unconfirmed({name, node.parts, node.removed, round, node.first_time, node.last_time}))
            findings[name].push_back(std::move(finding));
    }
    for (const Repair& row : repairs_.rows()) {
        if (row.round || known.contains(lower(row.node))) continue;
        findings[""].push_back({"repair-unused", Severity::warning, row.node,
                                fmt::format("{} is for {}, which is not a node of this fleet, and clears no "
                                            "fault between nodes",
                                            row.place, row.node),
                                "Check the name in that row."});
    }
}

void FleetHistory::complete(FleetNode& result) const {
    if (!nodes_.contains(result.name)) return;
    const NodeHistory& node = nodes_.at(result.name);
    for (const OpenFault& fault : node.faults) {
        const auto stands = [&](const OpenFinding& open) { return has_finding(result.findings, open.finding); };
        if (!fault.refusal || std::ranges::none_of(fault.findings, stands)) continue;
        result.findings.push_back(
            {"no-repair", Severity::reject, fault.findings.front().finding.subject, *fault.refusal,
             "Record the repair, and give the sheet with --repairs. If there was none, have the part repaired.",
             FindingSource::run, describe_asset(fault.part)});
    }
    for (Finding& finding : result.findings) {
        if (finding.part || result.name.empty() || finding.subject == whole_node) continue;
        const Asset part = parts_at_fault(result.name, node.parts, node.removed, {finding}).front();
        if (holds_its_fault(part)) finding.part = describe_asset(part);
    }
    result.assets.reserve(node.parts.size());
    for (const FittedPart& part : node.parts) result.assets.push_back(part.asset);
    result.history = node.attempts;
}

std::vector<Ticket> FleetHistory::tickets(const std::string& name, const std::vector<Finding>& findings) const {
    std::vector<Ticket> tickets;
    const auto matters = [](const Finding& finding) { return finding.severity != Severity::warning; };
    if (!nodes_.contains(name) || std::ranges::none_of(findings, matters)) return tickets;
    const NodeHistory& node = nodes_.at(name);
    for (const OpenFault& fault : node.faults) {
        Ticket ticket{name, fault.part};
        for (const OpenFinding& open : fault.findings) {
            if (!has_finding(findings, open.finding)) continue;  // It was waived.
            ticket.findings.push_back(open.finding);
            if (std::ranges::count(ticket.reports, open.run.copy) == 0) ticket.reports.push_back(open.run.copy);
        }
        if (!ticket.findings.empty()) tickets.push_back(std::move(ticket));
    }
    const std::vector<Asset> parts = parts_at_fault(name, node.parts, node.removed, findings);
    for (std::size_t i = 0; i < findings.size(); ++i) {
        if (findings[i].severity != Severity::incomplete) continue;
        auto ticket =
            std::ranges::find_if(tickets, [&](const Ticket& t) { return is_same_part(t.part, parts[i]); });
        if (ticket == tickets.end() && shows_a_dead_node(findings[i]))
            ticket = tickets.insert(ticket, {name, parts[i]});
        if (ticket != tickets.end() && (parts[i].kind != "node" || shows_a_dead_node(findings[i])))
            ticket->findings.push_back(findings[i]);
    }
    for (Ticket& ticket : tickets) std::ranges::stable_sort(ticket.findings, {}, remedy_rank);
    return tickets;
}

}  // namespace assay::report
