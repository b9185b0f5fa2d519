#pragma once

#include "report/base/files.h"
#include "suite/plan/job_recipe.h"

namespace assay::suite {

// Reads the output files that a job writes after this is constructed. A file that an earlier run left, perhaps
// on another platform, would agree with itself.
class OutputFileWatch {
public:
    explicit OutputFileWatch(JobRecipe recipe);
    // Throws InputError, whose message holds nothing of a file but its name.
    std::vector<OutputFile> read(int hosts) const;

private:
    JobRecipe recipe_;
    std::map<std::string, fs::file_time_type> written_before_;
};

}  // namespace assay::suite
