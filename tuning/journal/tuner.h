#pragma once

#include "report/record/tuning.h"
#include "tuning/journal/journal.h"
#include "tuning/knobs/knobs.h"

namespace assay::tuning {

struct Restored {
    std::string file;
    std::string wanted;
    MaybeText after;
    ASSAY_FIELDS(file, wanted, after)
    bool ok() const { return after == wanted; }
};

// The life cycle of every knob: read, journal, write, read back, and restore in reverse.
class Tuner {
public:
    // Without permission to write a journal it changes nothing, and says so in each Change.
    explicit Tuner(Root root, std::string owner = "");

    std::vector<Change> apply(const std::vector<Setting>& settings);
    std::size_t checkpoint() const { return journal_ ? journal_->entries().size() : 0; }
    // The checkpoint before the first change that any Tuner made for this owner.
    std::size_t owners_checkpoint() const;
    // Undoes all that came after `checkpoint`. What cannot be restored stays in the journal.
    std::vector<Restored> restore(std::size_t checkpoint = 0);
    const Root& root() const { return root_; }
    // Why there is no journal, if there is none.
    const std::string& refusal() const { return refusal_; }

private:
    using Values = std::map<std::string, std::string>;
    Change change(const Knob& knob, const Target& target, Values& undisturbed);

    Root root_;
    std::string owner_;
    std::optional<Journal> journal_;
    std::string refusal_;
};

// Its destructor undoes all the changes made during its lifetime.
class TuningScope {
public:
    explicit TuningScope(Tuner& tuner) : tuner_(tuner), start_(tuner.checkpoint()) {}
    TuningScope(const TuningScope&) = delete;
    TuningScope& operator=(const TuningScope&) = delete;
    ~TuningScope();

private:
    Tuner& tuner_;
    std::size_t start_;
};

// Fills in `restored` for each change that took effect and has none yet.
void read_back(const Root& root, std::vector<Change>& changes);

}  // namespace assay::tuning
