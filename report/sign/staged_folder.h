#pragma once

#include "report/sign/envelope.h"
#include "report/sign/folder.h"

namespace assay::report {

// A signed folder that is too large to hold in memory. Nothing appears before `publish`. Call
// `check_destination` first. Throws InputError.
class StagedFolder {
public:
    explicit StagedFolder(const fs::path& folder);

    // Where the files are until then.
    const fs::path& path() const { return path_; }
    // Give `digest` if it is known.
    void add(const std::string& name, std::string_view bytes, const std::string& digest = "");
    void publish(const Key& key);

private:
    fs::path target_;
    TempFolder staging_;
    fs::path path_, last_folder_;
    Digests digests_;
};

}  // namespace assay::report
