#include "report/verdict/fleet/repair_log.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/input/dates.h"

namespace assay::report {
namespace {

// Time zones run from 12 hours behind UTC to 14 ahead.
bool is_before(const Repair& row, std::int64_t time) { return read_time(row.date).seconds + 36 * 3600L < time; }
bool is_after(const Repair& row, std::int64_t time) { return read_time(row.date).seconds - 14 * 3600L > time; }

bool row_names(const Repair& row, const Asset& part) {
    const std::string written = lower(row.part);
    if (part.kind == "node" && (written.empty() || written == whole_node || written == lower(row.node)))
        return true;
    return is_serial_of(row.part, part) || (!written.empty() && written == lower(part.slot));
}

// The part that the row names, among those that the node had before the retest. A slot names its last part.
const FittedPart* named_before(const Repair& row, const Retest& retest) {
    const FittedPart* named = nullptr;
    for (const FittedParts* parts : {&retest.removed, &retest.parts}) {
        for (const FittedPart& part : *parts) {
            if (part.since < retest.round && row_names(row, part.asset)) named = &part;
        }
    }
    return named;
}

bool is_still_fitted(const Asset& part, const Retest& retest) {
    return !identity_of(part).empty() && find_fitted(retest.parts, part) != nullptr;
}

// The row says that a part was taken out, and it is there.
bool is_contradicted(const Repair& row, const Retest& retest) {
    const FittedPart* named = named_before(row, retest);
    return row.action == RepairAction::replaced && named != nullptr && is_still_fitted(named->asset, retest);
}

bool has_left(const Asset& part, const Retest& retest) {
    if (!identity_of(part).empty()) return !is_still_fitted(part, retest);
    return !retest.parts.empty() && retest.parts.front().since == retest.round;  // With the whole machine.
}

MaybeText successor_of(const Repair& row, const Retest& retest) {
    const FittedPart* old = named_before(row, retest);
    if (old == nullptr || is_still_fitted(old->asset, retest)) return std::nullopt;
    for (const FittedPart& part : retest.parts) {
        const Asset& found = part.asset;
        if (found.kind == old->asset.kind && found.slot == old->asset.slot && !identity_of(found).empty())
            return found.serial.empty() ? found.uuid : found.serial;
    }
    return std::nullopt;
}

}  // namespace

std::string day_of(std::int64_t seconds) { return shown_time(seconds).substr(0, 10); }

RepairLog::RepairLog(std::vector<Repair> rows) : rows_(std::move(rows)) {
    std::ranges::stable_sort(rows_, {}, &Repair::date);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
        all_.push_back(i);
        by_node_[lower(rows_[i].node)].push_back(i);
    }
}

const std::vector<std::size_t>& RepairLog::rows_of(const std::string& node) const {
    static const std::vector<std::size_t> none;
    const auto found = by_node_.find(lower(node));
    return found == by_node_.end() ? none : found->second;
}

template <class Test>
const Repair* RepairLog::take_first(const std::vector<std::size_t>& candidates, const Retest& retest,
                                    const Test& fits) {
    for (const std::size_t index : candidates) {
        Repair& row = rows_[index];
        if (!fits(row) || is_before(row, retest.failed) || is_after(row, retest.retested)) continue;
        if (!row.round) {
            row.round = retest.round;
            row.new_part = successor_of(row, retest);
        }
        return &row;
    }
    return nullptr;
}

const Repair* RepairLog::take_exact(const Asset& faulty, const Retest& retest) {
    return take_first(rows_of(retest.node), retest, [&](const Repair& row) {
        const bool is_done = row.action == RepairAction::repaired || !is_still_fitted(faulty, retest);
        return !row.round && row_names(row, faulty) && is_done;
    });
}

const Repair* RepairLog::take_related(const Asset& faulty, const std::vector<Asset>& others,
                                      const Retest& retest) {
    return take_first(rows_of(retest.node), retest, [&](const Repair& row) {
        if (is_contradicted(row, retest)) return false;
        const FittedPart* named = named_before(row, retest);
        // One new machine or baseboard can take the place of several faulty parts.
        if (has_left(faulty, retest) && (named == nullptr || named->asset.kind == "node"))
            return row.round.value_or(retest.round) == retest.round;
        if (row.round || holds_its_fault(faulty)) return false;
        const bool is_there = std::ranges::any_of(
            retest.parts, [&](const FittedPart& part) { return is_serial_of(row.part, part.asset); });
        const bool is_for_another = std::ranges::any_of(
            others, [&](const Asset& other) { return holds_its_fault(other) && row_names(row, other); });
        return !is_for_another && (!is_there || row.action != RepairAction::replaced);
    });
}

const Repair* RepairLog::take_own_repair(const Asset& part, const Retest& retest) {
    return take_first(all_, retest, [&](const Repair& row) {
        return !row.round && row.action == RepairAction::repaired && is_serial_of(row.part, part);
    });
}

const Repair* RepairLog::take_for_link(const std::string& subject, int found_in, const Retest& retest) {
    std::vector<std::string> names = split(lower(subject), "~/");
    names.insert(names.end(), {lower(subject), "fabric"});
    const Repair* own = take_first(all_, retest, [&](const Repair& row) {
        return !row.round && std::ranges::count(names, lower(row.node)) > 0;
    });
    if (own != nullptr || contains(subject, "~")) return own;
    // Any host can slow a collective down, so any repair since then may have cured it.
    return take_first(all_, retest, [&](const Repair& row) { return row.round > found_in; });
}

void RepairLog::take_confirmed(const Retest& retest) {
    const auto is_confirmed = [&](const Repair& row) {
        return !row.round && row.action == RepairAction::replaced && successor_of(row, retest);
    };
    while (take_first(rows_of(retest.node), retest, is_confirmed) != nullptr) {
    }
}

std::string RepairLog::why_refused(const Asset& faulty, const Retest& retest) const {
    if (retest.retested == 0) return "The retest has no valid date, so it cannot be shown to follow a repair";
    std::string why = "No repair of it is on record";
    for (const std::size_t index : rows_of(retest.node)) {
        const Repair& row = rows_[index];
        if (!row_names(row, faulty) && (row.round || holds_its_fault(faulty))) continue;
        if (row.round) {
            why = fmt::format("The repair in {} was followed by another failure", row.place);
        } else if (is_before(row, retest.failed)) {
            why = fmt::format("The repair in {} is dated before the failed test of {}", row.place,
                              day_of(retest.failed));
        } else if (is_after(row, retest.retested)) {
            why = fmt::format("The repair in {} is dated after the retest of {}", row.place,
                              day_of(retest.retested));
        } else if (row.action == RepairAction::replaced) {
            why = fmt::format("{} says that {} was replaced, but it is still there", row.place,
                              row.part.empty() ? "the whole node" : row.part);
        }
    }
    return why;
}

std::vector<Finding> RepairLog::unconfirmed(const Retest& latest) const {
    std::vector<Finding> findings;
    for (const std::size_t index : rows_of(latest.node)) {
        const Repair& row = rows_[index];
        if (row.round || is_before(row, latest.failed)) continue;
        const std::string part = row.part.empty() ? "the node" : row.part;
        if (latest.retested > 0 && is_after(row, latest.retested)) {
            findings.push_back({"not-retested", Severity::incomplete, whole_node,
                                fmt::format("{} says that {} was {} on {}, after this node's last test",
                                            row.place, part, name_of(row.action), row.date),
                                "Test the node again."});
        } else if (is_contradicted(row, latest)) {
            findings.push_back(
                {"not-replaced", Severity::incomplete, whole_node,
                 fmt::format("{} says that {} was replaced, but this node's last test found it there",
                             row.place, part),
                 "Test the node again, or correct the row: it must name the part that was taken out."});
        }
    }
    return findings;
}

}  // namespace assay::report
