#include "suite/run/interim.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::suite {

InterimFolder::InterimFolder(fs::path folder, const Key& key)
    : folder_(std::move(folder)), key_(key), in_place_(fs::exists(folder_)) {}

// The new report is complete on disk before the old one is touched. If the two cannot be swapped atomically,
// that complete copy is kept until every file has been replaced.
void InterimFolder::replace(Files files) {
    const fs::path target = fs::canonical(folder_);
    const TempFolder staging(in_place_ ? target : target.parent_path(), ".assay-");
    const fs::path fresh = staging.path() / "report";
    write_signed_folder(fresh, std::move(files), key_);
    if (!in_place_ && renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0)
        return sync_folder(target.parent_path());
    // A group's hosts have folders of their own.
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(fresh)) {
        const fs::path copy = target / file.path().lexically_relative(fresh);
        if (file.is_directory()) {
            fs::create_directories(copy);
        } else {
            replace_file(copy, read_file(file.path(), group_report_limit));
        }
    }
}

bool InterimFolder::publish(Files files) {
    const auto say = [](const std::string& news) {
        write_to_stderr((isatty(STDERR_FILENO) == 1 ? "\r\033[K" : "") + printable(news) + "\n");
    };
    try {
        written_ ? replace(std::move(files)) : write_signed_folder(folder_, std::move(files), key_);
    } catch (const std::runtime_error& error) {
        say(fmt::format("assay: no interim report was written: {}", error.what()));
        return false;
    }
    written_ = true;
    say("An interim report is in " + folder_.string());
    return true;
}

bool InterimFolder::finish(Files files) {
    if (!written_) return false;
    try {
        replace(std::move(files));
        return true;
    } catch (const std::runtime_error& error) {
        write_to_stderr("assay: " + printable(error.what()) + "\n");
        return false;
    }
}

}  // namespace assay::suite
