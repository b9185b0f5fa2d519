#include "tuning/journal/tuner.h"

#include <fmt/core.h>

#include <map>

#include "tuning/knobs/acs.h"
#include "tuning/knobs/control.h"

namespace assay::tuning {
namespace {

ChangeOutcome outcome_of(std::error_code error) {
    using std::errc;
    const auto is = [&](auto... codes) { return ((error == codes) || ...); };
    if (is(errc::permission_denied, errc::operation_not_permitted, errc::read_only_file_system)) {
        return ChangeOutcome::denied;
    }
    const bool refused_value = is(errc::invalid_argument, errc::no_such_device, errc::operation_not_supported);
    return refused_value ? ChangeOutcome::unsupported : ChangeOutcome::failed;
}

}  // namespace

Tuner::Tuner(Root root, std::string owner) : root_(std::move(root)), owner_(std::move(owner)) {
    try {
        journal_.emplace(root_);
    } catch (const std::system_error& error) {
        refusal_ = fmt::format("cannot write the journal {}", error.what());
    }
}

std::size_t Tuner::owners_checkpoint() const {
    if (!journal_) return 0;
    return std::ranges::find(journal_->entries(), owner_, &JournalEntry::owner) - journal_->entries().begin();
}

// `undisturbed` has the original values of controls that an earlier change altered as a side effect.
Change Tuner::change(const Knob& knob, const Target& target, Values& undisturbed) {
    const MaybeText before = read_control(root_, target.file);
    Change change{.knob = knob.name,
                  .target = target.name,
                  .before = before,
                  .wanted = target.wanted,
                  .after = before,
                  .file = shown_key(target.file)};
    const auto ending = [&](ChangeOutcome outcome, const std::string& reason) {
        change.outcome = outcome;
        if (!reason.empty()) change.reason = reason;
        return change;
    };
    if (before == target.wanted) return ending(ChangeOutcome::unchanged, target.note);
    if (!target.refusal.empty()) return ending(ChangeOutcome::unsupported, target.refusal);
    if (!before)
        return ending(ChangeOutcome::unsupported, "its value cannot be read, so it could not be restored");
    if (!journal_) return ending(ChangeOutcome::denied, refusal_);

    const std::size_t start = checkpoint();
    try {
        for (const fs::path& other : target.disturbs) {
            const MaybeText value = read_control(root_, other);
            if (!value) continue;
            journal_->append({other, *value, owner_});
            undisturbed.emplace(other, *value);
        }
        journal_->append({target.file, *before, owner_});
    } catch (const std::system_error& error) {
        return ending(ChangeOutcome::denied, fmt::format("cannot write the journal {}", error.what()));
    }
    if (undisturbed.contains(target.file)) change.before = undisturbed.at(target.file);
    const std::error_code error = write_control(root_, target.file, target.wanted);
    change.after = read_control(root_, target.file);
    if (change.after == target.wanted) {
        return ending(target.note.empty() ? ChangeOutcome::applied : ChangeOutcome::partial, target.note);
    }
    if (change.after != before)
        return ending(ChangeOutcome::partial, "the kernel gave less than was asked for");
    restore(start);  // A write that failed may have done part of its work.
    if (error) return ending(outcome_of(error), error.message());
    return ending(ChangeOutcome::failed, "the write was accepted, but the old value was read back");
}

std::vector<Change> Tuner::apply(const std::vector<Setting>& settings) {
    std::vector<Change> changes;
    Values undisturbed;
    for (const Knob& knob : all_knobs()) {
        for (const Setting& setting : settings) {
            if (setting.knob != knob.name) continue;
            const std::vector<Target> targets = knob.targets(root_, setting.value);
            if (targets.empty() && knob.accepts != nullptr) {
                changes.push_back({.knob = knob.name,
                                   .target = whole_node,
                                   .wanted = setting.value,
                                   .reason = "this machine has nothing that it applies to"});
            }
            for (const Target& target : targets) changes.push_back(change(knob, target, undisturbed));
        }
    }
    return changes;
}

std::vector<Restored> Tuner::restore(std::size_t checkpoint) {
    if (!journal_ || checkpoint >= journal_->entries().size()) return {};
    const std::vector<JournalEntry> entries = journal_->entries();
    // A file that changed twice ends with its oldest entry, which alone decides whether it was restored.
    std::map<std::string, Restored> by_file;
    for (std::size_t i = entries.size(); i-- > checkpoint;) {
        const auto& [file, before, owner] = entries[i];
        by_file.erase(file);
        if (has_lapsed(root_, file)) continue;
        if (read_control(root_, file) != before) std::ignore = write_control(root_, file, before);
        by_file[file] = {shown_key(file), before, read_control(root_, file)};
    }
    std::vector<JournalEntry> left;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto result = by_file.find(entries[i].file);
        if (i < checkpoint || (result != by_file.end() && !result->second.ok())) left.push_back(entries[i]);
    }
    journal_->replace(std::move(left));
    std::vector<Restored> results;
    results.reserve(by_file.size());
    for (auto& [file, result] : by_file) results.push_back(std::move(result));
    return results;
}

TuningScope::~TuningScope() {
    try {
        tuner_.restore(start_);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "assay: %s Run 'assay tune restore'.\n", error.what());
    }
}

void read_back(const Root& root, std::vector<Change>& changes) {
    for (Change& change : changes) {
        if (change.knob == acs_knob) continue;  // It stays in force after the run.
        if (change.took_effect() && !change.restored) change.restored = read_control(root, key_of(change.file));
    }
}

}  // namespace assay::tuning
