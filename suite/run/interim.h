#pragma once

#include "report/sign/folder.h"
#include "suite/layer.h"

namespace assay::suite {

// A report folder that a burn-in or a group rewrites with each interim report, and at the end with the final
// one.
class InterimFolder {
public:
    InterimFolder(fs::path folder, const Key& key);

    // Returns whether it was written. A write error loses only that report; the run continues.
    bool publish(Files files);
    // Returns false if there is no interim report to replace, or it cannot be replaced.
    bool finish(Files files);

private:
    void replace(Files files);

    fs::path folder_;
    const Key& key_;
    bool in_place_;  // It was there before: it may be a mount point, or somebody's working directory.
    bool written_ = false;
};

}  // namespace assay::suite
