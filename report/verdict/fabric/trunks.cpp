#include "report/verdict/fabric/trunks.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/base/units.h"

namespace assay::report {
namespace {

// In standard errors. Random collisions explain anything less.
constexpr double errors_to_doubt = 3;

// The largest come first, because they can saturate a suspect's links.
std::vector<std::string> healthy_leaves(const RailTrials& trials) {
    std::vector<std::string> partners;
    for (const auto& [name, leaf] : trials.leaves()) {
        if (leaf.passed) partners.push_back(name);
    }
    std::ranges::stable_sort(partners, std::greater(),
                             [&](const std::string& name) { return trials.leaves().at(name).most_pairs; });
    return partners;
}

std::size_t trials_between(const RailTrials& trials, const std::string& one, const std::string& other) {
    return std::ranges::count_if(trials.leaves().at(one).trials,
                                 [&](const LeafTrial* trial) { return trial->partner_of(one) == other; });
}

// A switch with slow links can pass if its partner has slow ports that do not saturate them. It then shows up
// as the common end of several slow paths.
std::set<std::string> common_ends(const std::set<LeafPair>& paths) {
    std::map<std::string, std::vector<std::string>> partners;
    for (const auto& [one, other] : paths) {
        partners[one].push_back(other);
        partners[other].push_back(one);
    }
    const auto has_one_path = [&](const std::string& name) { return partners.at(name).size() == 1; };
    std::set<std::string> ends;
    for (const auto& [name, others] : partners) {
        if (std::ranges::count_if(others, has_one_path) >= 2) ends.insert(name);
    }
    return ends;
}

std::string byte_rate(double bytes) { return scaled(bytes, Unit::bytes_per_second); }

}  // namespace

Trunks::Trunks(const Fabric& fabric, const Ports& ports) {
    bool warned = false;
    for (std::size_t rail = 0; rail < fabric.rails.size(); ++rail) {
        const RailTrials trials(fabric, ports, rail);
        if (trials.is_oversubscribed() && trials.typical_rate() > 0 && !warned) {
            warned = true;
            faults_.push_back({.kind = FaultKind::oversubscribed,
                               .subject = "fabric",
                               .evidence = fmt::format(
                                   "Under full load, pairs between switches get {:.0f}% of a port's rate: "
                                   "the uplinks are too few, or flows are spread badly over them",
                                   100 * trials.typical_rate() / ports.rails()[rail].reference)});
        }
        const std::string suffix = fabric.rails.size() > 1 ? "/" + fabric.rails[rail].name : "";
        judge_leaves(trials, suffix);
        judge_paths(trials, suffix);
    }
}

// A switch that is slow with every other has slow links of its own.
void Trunks::judge_leaves(const RailTrials& trials, const std::string& suffix) {
    const std::vector<std::string> partners = healthy_leaves(trials);
    for (const auto& [name, leaf] : trials.leaves()) {
        if (leaf.passed) continue;
        LeafTrials evidence;
        std::set<std::string> slow_with;
        for (const LeafTrial* trial : leaf.trials) {
            if (!trials.passed(trial->partner_of(name))) continue;
            if (trial->slow || leaf.is_filled_by(*trial)) evidence.push_back(trial);
            if (trial->slow) slow_with.insert(trial->partner_of(name));
        }
        const bool proven = slow_with.size() >= 2 && trials.prove_slow(evidence);
        faults_.push_back(
            {.kind = proven ? FaultKind::link : FaultKind::undecided,
             .subject = name + suffix,
             .evidence = fmt::format(
                 "This switch's links carried at most {} in {} rounds; other switches' links carry {}",
                 byte_rate(leaf.best_total), leaf.trials.size(), byte_rate(trials.typical_total()))});
        if (proven || in_retest_.contains(name)) continue;
        // More trials of a suspect prove nothing while there are too few healthy trials to compare them with.
        if (partners.size() >= 2 && evidence.size() > 2 * trials_between(trials, partners[0], partners[1]) + 2)
            retest({partners[0], partners[1]});
        const auto partner = std::ranges::find_if(partners, [&](const std::string& other) {
            return !in_retest_.contains(other) && (slow_with.size() >= 2 || !slow_with.contains(other));
        });
        if (partner != partners.end()) retest({name, *partner});
    }
}

// If two switches are slow only with each other, the path between them is at fault.
void Trunks::judge_paths(const RailTrials& trials, const std::string& suffix) {
    std::map<LeafPair, LeafTrials> by_leaves;
    for (const LeafTrial& trial : trials.all()) by_leaves[trial.leaves].push_back(&trial);
    std::erase_if(by_leaves, [&](const auto& path) {
        const auto& [leaves, repeats] = path;
        return !trials.passed(leaves.first) || !trials.passed(leaves.second) ||
               !std::ranges::all_of(repeats, &LeafTrial::slow) || !trials.fall_short(repeats, errors_to_doubt);
    });
    std::set<LeafPair> proven;
    for (const auto& [leaves, repeats] : by_leaves) {
        if (trials.prove_slow(repeats)) proven.insert(leaves);
    }
    const std::set<std::string> common = common_ends(proven);
    for (const std::string& name : common) {
        faults_.push_back({.kind = FaultKind::link,
                           .subject = name + suffix,
                           .evidence = fmt::format("This switch was slow with several other switches, in three "
                                                   "or more rounds each; those exchange {} with other partners",
                                                   byte_rate(trials.typical_total()))});
    }
    for (const auto& [leaves, repeats] : by_leaves) {
        if (common.contains(leaves.first) || common.contains(leaves.second)) continue;
        faults_.push_back(
            {.kind = proven.contains(leaves) ? FaultKind::link : FaultKind::undecided,
             .subject = leaves.first + "~" + leaves.second + suffix,
             .evidence = fmt::format(
                 "These switches exchanged {} in the last of {} slow rounds; others exchange {}",
                 byte_rate(repeats.back()->total()), repeats.size(), byte_rate(trials.typical_total()))});
        if (!proven.contains(leaves)) retest(leaves);
    }
}

void Trunks::retest(const LeafPair& leaves) {
    if (in_retest_.contains(leaves.first) || in_retest_.contains(leaves.second)) return;
    in_retest_.insert({leaves.first, leaves.second});
    to_retest_.push_back(leaves);
}

}  // namespace assay::report
