// Follows parts from node to node.
#include <fmt/core.h>

#include <unordered_map>

#include "report/verdict/fleet/history.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

// Bonded NICs share an address, and both ends of a cable a serial.
bool belongs_in_one_node(const Asset& part) {
    return (part.kind == "node" || part.kind == "gpu" || part.kind == "disk") && !identity_of(part).empty();
}

const std::string& serial_or_uuid(const Asset& part) { return part.uuid.empty() ? part.serial : part.uuid; }

}  // namespace

void FleetHistory::remember(const std::vector<RejectedPart>& parts) {
    for (const RejectedPart& old : parts) {
        const Asset part = old.part.value_or(Asset{.kind = old.kind, .serial = old.serial});
        bad_parts_.try_emplace(identity_of(part), BadPart{part, old.node, old.reason, 0, old.time});
    }
}

std::vector<RejectedPart> FleetHistory::rejected_parts() const {
    std::vector<RejectedPart> parts;
    parts.reserve(bad_parts_.size());
    for (const auto& [identity, bad] : bad_parts_)
        parts.push_back({bad.part.kind, serial_or_uuid(bad.part), bad.node, bad.reason, bad.part, bad.time});
    return parts;
}

// The sleds of one chassis share its serial, and a SAN's disk is in many nodes.
void FleetHistory::find_shared_serials() {
    std::unordered_map<std::string, const NodeHistory*> holders;
    for (const auto& [name, node] : nodes_) {
        if (node.run.round != round_) continue;
        for (const FittedPart& part : node.parts) {
            if (part.asset.kind == "gpu" || part.asset.serial.empty()) continue;
            const auto holder = holders.emplace(identity_of(part.asset), &node).first;
            if (holder->second != &node) shared_.insert(holder->first);
        }
    }
}

void FleetHistory::find_moved_parts() {
    std::unordered_map<std::string, std::string> new_holders;
    for (const auto& [name, node] : nodes_) {
        for (const FittedPart& part : node.parts) {
            if (node.run.round == round_ && belongs_in_one_node(part.asset))
                new_holders[identity_of(part.asset)] = name;
        }
    }
    for (auto& [name, node] : nodes_) {
        for (const FittedPart& part : node.parts) {
            if (node.run.round == round_ || !belongs_in_one_node(part.asset)) continue;
            const auto holder = new_holders.find(identity_of(part.asset));
            if (holder == new_holders.end() || shared_.contains(holder->first)) continue;
            if (!node.moved.insert(holder->first).second) continue;
            node.findings.push_back(
                {"part-moved", Severity::incomplete, part.subjects.front(),
                 fmt::format("Round {} found the {} {} in {}, so this node is no longer as it was tested",
                             round_, part.asset.kind, serial_or_uuid(part.asset), holder->second),
                 "Test this node again.", FindingSource::siblings});
        }
    }
}

void FleetHistory::find_returned_parts(const std::string& name, NodeHistory& node) {
    for (const FittedPart& part : node.parts) {
        const auto found = bad_parts_.find(identity_of(part.asset));
        if (found == bad_parts_.end() || found->second.round > node.run.round) continue;
        const BadPart& bad = found->second;
        if (std::ranges::any_of(node.faults,
                                [&](const OpenFault& f) { return is_same_part(f.part, part.asset); }))
            continue;
        const Retest retest{name, node.parts, node.removed, node.run.round, bad.time, node.run.time};
        if (node.run.round > bad.round && repairs_.take_own_repair(bad.part, retest) != nullptr) {
            bad_parts_.erase(found);
            continue;
        }
        // Of another fleet's repairs nothing is known, and a node usually comes back once it is repaired.
        const bool is_doubtful = bad.round == 0 && !holds_its_fault(bad.part);
        node.findings.push_back(
            {"rejected-before", is_doubtful ? Severity::warning : Severity::reject,
             part.subjects.empty() ? part.asset.slot : part.subjects.front(),
             fmt::format("The {} {} was rejected before, in {}: {}", bad.part.kind, serial_or_uuid(bad.part),
                         bad.node, bad.reason),
             is_doubtful ? "Ask what was repaired."
                         : "Ask for a replacement. If this part itself was repaired, record that repair.",
             FindingSource::siblings});
    }
}

void FleetHistory::find_duplicates(FindingsByNode& findings) const {
    std::unordered_map<std::string, std::vector<std::pair<const std::string*, const FittedPart*>>> holders;
    for (const auto& [name, node] : nodes_) {
        for (const FittedPart& part : node.parts) {
            if (!belongs_in_one_node(part.asset)) continue;
            std::string identity = identity_of(part.asset);
            if (node.moved.contains(identity)) continue;
            auto& found = holders[std::move(identity)];
            if (found.empty() || found.back().first != &name) found.emplace_back(&name, &part);
        }
    }
    std::map<std::string, std::vector<std::pair<const std::string*, const FittedPart*>>> in_order;
    for (auto& [identity, found] : holders) {
        if (found.size() > 1) in_order[identity] = std::move(found);
    }
    for (const auto& [identity, found] : in_order) {
        std::vector<std::string> names;
        names.reserve(found.size());
        for (const auto& [name, part] : found) names.push_back(*name);
        const Asset& asset = found.front().second->asset;
        const Severity severity =
            asset.kind == "gpu" || found.size() == 2 ? Severity::incomplete : Severity::warning;
        const std::string message =
            fmt::format("The {} serial {} appears in {}", asset.kind, serial_or_uuid(asset), some_of(names));
        for (const auto& [name, part] : found) {
            findings[*name].push_back(
                {"duplicate-serial", severity, part->subjects.front(), message,
                 "Check that one machine, or one part, was not measured under several names.",
                 FindingSource::siblings});
        }
    }
}

}  // namespace assay::report
