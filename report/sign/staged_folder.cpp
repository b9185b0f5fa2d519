// Writes a report's folder so that it appears complete, or not at all.
#include "report/sign/staged_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include "report/base/error.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

// With links followed, and without a trailing slash.
fs::path real_path(const fs::path& folder) {
    std::error_code error;
    const fs::path path = fs::weakly_canonical(fs::absolute(folder), error);
    if (error) throw InputError("{}: {}. Choose another folder.", folder.string(), error.message());
    return path.has_filename() ? path : path.parent_path();
}

// An empty folder that exists may be a mount point, or have a parent that we cannot write to, so it is filled
// in place.
fs::path staging_parent(const fs::path& target) { return fs::exists(target) ? target : target.parent_path(); }

// `whole` is two levels below the target's staging parent.
void publish_folder(const fs::path& whole, const fs::path& target) {
    const fs::path parent = whole.parent_path().parent_path();
    if (parent == target) {
        // The envelope goes last: without it the folder does not verify.
        const std::vector<fs::path> entries(fs::directory_iterator(whole), fs::directory_iterator{});
        for (const fs::path& entry : entries) {
            if (entry.filename() != envelope_file) fs::rename(entry, target / entry.filename());
        }
        fs::rename(whole / envelope_file, target / envelope_file);
    } else {
        fs::rename(whole, target);
    }
    sync_folder(parent);
}

}  // namespace

void check_destination(const fs::path& folder) {
    const fs::path target = real_path(folder);
    std::error_code error;
    if (fs::exists(target, error) && !(fs::is_directory(target, error) && fs::is_empty(target, error))) {
        throw InputError(
            "{}: already exists, and a report never replaces anything. Name a new folder with --out.",
            folder.string());
    }
    fs::create_directories(target.parent_path(), error);
    const TempFolder trial(staging_parent(target), ".assay-");
    create_file(trial.path() / "room", "report");
}

void write_signed_folder(const fs::path& folder, Files files, const Key& key) {
    seal(files, key);
    write_folder(folder, files);
}

void write_folder(const fs::path& folder, const Files& files) {
    check_destination(folder);
    const fs::path target = real_path(folder);
    const TempFolder staging(staging_parent(target), ".assay-");
    const fs::path whole = staging.path() / "report";
    fs::create_directory(whole);
    for (const auto& [name, bytes] : files) {
        fs::create_directories((whole / name).parent_path());
        create_file(whole / name, bytes);
    }
    sync_folder(whole);
    publish_folder(whole, target);
}

StagedFolder::StagedFolder(const fs::path& folder)
    : target_(real_path(folder)),
      staging_(staging_parent(target_), ".assay-"),
      path_(staging_.path() / "report") {}

void StagedFolder::add(const std::string& name, std::string_view bytes, const std::string& digest) {
    const fs::path file = path_ / name;
    if (file.parent_path() != last_folder_) fs::create_directories(last_folder_ = file.parent_path());
    const Descriptor out = open_file(file, O_WRONLY | O_CREAT | O_EXCL);
    if (const std::error_code error = out ? write_all(out.get(), bytes) : last_error())
        throw InputError("{}: cannot write it: {}. Choose another place.", (target_ / name).string(),
                         error.message());
    // The disk then writes while the next reports are read.
    sync_file_range(out.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    digests_[name] = digest.empty() ? hex(sha256(bytes)) : digest;
}

void StagedFolder::publish(const Key& key) {
    add(signer_file, key.public_pem());
    Envelope envelope = Envelope::about(digests_);
    envelope.add_signature(key);
    add(envelope_file, envelope.text());
    if (syncfs(open_file(path_, O_RDONLY | O_DIRECTORY).get()) != 0)
        throw InputError("{}: cannot write it: {}. Choose another place.", target_.string(),
                         last_error().message());
    publish_folder(path_, target_);
}

}  // namespace assay::report
