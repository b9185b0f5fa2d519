#include "tuning/journal/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "report/base/json.h"
#include "tuning/knobs/control.h"

namespace assay::tuning {

Journal::Journal(const Root& root) : path_(root / journal_file) {
    std::error_code error;
    fs::create_directories(path_.parent_path(), error);
    lock_ = open_file(path_.parent_path() / "tuning.lock", O_RDWR | O_CREAT, 0600);
    if (!lock_) throw std::system_error(error ? error : last_error(), path_);
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
        throw InputError("{}: another assay is tuning this machine. Wait until it ends.", path_.string());
    }
    const std::string text = root.exists(journal_file) ? read_file(path_) : "";
    // A line without its end was cut short, so its change was never made.
    const std::string whole = text.substr(0, text.rfind('\n') + 1);
    for (const std::string& line : split(whole, "\n")) {
        const std::string place = fmt::format("{}:{}", path_.string(), entries_.size() + 1);
        entries_.push_back(from_json<JournalEntry>(line, place));
        if (!is_control(entries_.back().file)) {
            throw InputError("{}: names a file outside /sys and /proc/sys. Delete the line, or reboot.", place);
        }
    }
    if (whole != text) replace(entries_);
}

bool Journal::has_entries(const Root& root) { return root.text(journal_file).has_value(); }

void Journal::append(const JournalEntry& entry) {
    const Descriptor file = open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
    std::error_code error = file ? write_all(file.get(), to_json(entry) + "\n") : last_error();
    if (!error && fdatasync(file.get()) != 0) error = last_error();
    if (error) throw std::system_error(error, path_);
    entries_.push_back(entry);
}

void Journal::replace(std::vector<JournalEntry> entries) {
    entries_ = std::move(entries);
    std::string text;
    for (const JournalEntry& entry : entries_) text += to_json(entry) + "\n";
    if (text.empty()) {
        fs::remove(path_);
    } else {
        replace_file(path_, text);
    }
}

}  // namespace assay::tuning
