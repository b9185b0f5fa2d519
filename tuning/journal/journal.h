#pragma once

#include "report/base/fields.h"
#include "tuning/host/root.h"

namespace assay::tuning {

inline constexpr const char* journal_file = "run/assay/tuning.journal";

// What a control held before it was changed.
struct JournalEntry {
    std::string file;
    std::string before;
    std::string owner;  // Set where another process is to undo it.
    ASSAY_FIELDS(file, before, owner)
};

// The changes in force, one JSON line each, kept under /run so that it ends with the boot, as they do.
// One process holds it at a time.
class Journal {
public:
    // Throws std::system_error without permission, and InputError if it is held or damaged.
    explicit Journal(const Root& root);

    static bool has_entries(const Root& root);
    const std::vector<JournalEntry>& entries() const { return entries_; }
    // Returns once the entry is stored, so that it survives a crash of this process.
    void append(const JournalEntry& entry);
    // Atomically.
    void replace(std::vector<JournalEntry> entries);

private:
    fs::path path_;
    Descriptor lock_;
    std::vector<JournalEntry> entries_;
};

}  // namespace assay::tuning
