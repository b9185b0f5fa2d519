#include "tuning/journal/tuner.h"

#include <fmt/core.h>

#include <map>

namespace assay {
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

Tuner::Tuner(Root root) : root_(std::move(root)) {
    try {
        journal_.emplace(root_);
    } catch (const std::system_error& error) {
        refusal_ = fmt::format("cannot keep the journal {}", error.what());
    }
}

Change Tuner::change(const Knob& knob, const Target& target) {
    const MaybeText before = root_.choice(target.file);
    Change change{.knob = knob.name,
                  .target = target.name,
                  .before = before,
                  .wanted = target.wanted,
                  .after = before,
                  .file = "/" + target.file.string()};
    const auto ending = [&](ChangeOutcome outcome, const std::string& reason) {
        change.outcome = outcome;
        if (!reason.empty()) change.reason = reason;
        return change;
    };
    if (!before)
        return ending(ChangeOutcome::unsupported, "its value cannot be read, so it could not be restored");
    if (*before == target.wanted) return ending(ChangeOutcome::unchanged, target.note);
    if (!journal_) return ending(ChangeOutcome::denied, refusal_);

    if (change.knob == "smt" && has_fragile_cpusets(root_)) {
        return ending(ChangeOutcome::unsupported, "version 1 cpusets would not get their CPUs back");
    }

    const std::size_t start = checkpoint();
    try {
        if (change.knob == "smt") {
            for (const fs::path& file : cpu_switches(root_))
                journal_->append({file, root_.text(file).value_or("1")});
        }
        journal_->append({target.file, *before});
    } catch (const std::system_error& error) {
        return ending(ChangeOutcome::denied, fmt::format("cannot keep the journal {}", error.what()));
    }
    const std::error_code error = root_.write(target.file, target.wanted);
    change.after = root_.choice(target.file);
    if (change.after == target.wanted) {
        return ending(target.note.empty() ? ChangeOutcome::applied : ChangeOutcome::partial, target.note);
    }
    if (change.after != before)
        return ending(ChangeOutcome::partial, "the kernel gave less than was asked for");
    restore(start);  // A write that failed may have done part of its work.
    if (error) return ending(outcome_of(error), error.message());
    return ending(ChangeOutcome::failed, "the write was accepted, and the old value was read back");
}

std::vector<Change> Tuner::apply(const std::vector<Setting>& settings) {
    std::vector<Change> changes;
    for (const Knob& knob : all_knobs()) {
        for (const Setting& setting : settings) {
            if (setting.knob != knob.name) continue;
            const std::vector<Target> targets = knob.targets(root_, setting.value);
            if (targets.empty()) {
                changes.push_back({.knob = knob.name,
                                   .target = whole_node,
                                   .wanted = setting.value,
                                   .reason = "this machine has nothing that it applies to"});
            }
            for (const Target& target : targets) changes.push_back(change(knob, target));
        }
    }
    return changes;
}

std::vector<Restored> Tuner::restore(std::size_t checkpoint) {
    if (!journal_ || checkpoint >= journal_->entries().size()) return {};
    const std::vector<JournalEntry> entries = journal_->entries();
    // A file that changed twice ends with its oldest entry, which alone decides how it went.
    std::map<std::string, Restored> by_file;
    for (std::size_t i = entries.size(); i-- > checkpoint;) {
        const auto& [file, before] = entries[i];
        if (root_.choice(file) != before) root_.write(file, before);
        by_file[file] = {"/" + file, before, root_.choice(file)};
    }
    std::vector<JournalEntry> left;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (i < checkpoint || !by_file[entries[i].file].ok()) left.push_back(entries[i]);
    }
    journal_->replace(std::move(left));
    std::vector<Restored> results;
    results.reserve(by_file.size());
    for (auto& [file, result] : by_file) results.push_back(std::move(result));
    return results;
}

void read_back(const Root& root, std::vector<Change>& changes) {
    for (Change& change : changes) {
        if (change.took_effect() && !change.restored) change.restored = root.choice(change.file);
    }
}

}  // namespace assay
