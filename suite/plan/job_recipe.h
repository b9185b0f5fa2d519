#pragma once

#include "report/input/document.h"
#include "report/record/machine.h"
#include "report/record/output_file.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// A job as a plan describes it: a table [jobs.NAME], or the one table [job], which has no name and only `run`.
struct JobRecipe {
    std::string name;
    UserJob run;
    std::optional<double> seconds;              // For all its runs on one number of hosts.
    std::map<std::string, std::string> inputs;  // The text of each file to put into its folder.
    std::vector<std::string> needs;             // Programs, and files if they have a slash.
    std::string install;                        // How to get them.

    // On which hosts. With neither of the first two, it runs once, on all of them.
    std::vector<int> host_counts;
    bool doubles_hosts = false;
    bool rank_per_core = false;
    int ranks_per_host = 0;  // If 0 without `rank_per_core`, the command reaches the hosts by itself.

    // Where its rate comes from. With none of these, it is `run.units` divided by the wall time.
    std::string reader;
    std::string rate_pattern, time_pattern;
    bool grows = false;  // Its number of atoms depends on the machine.

    std::map<std::string, std::optional<Tolerance>> outputs;  // By path. Without a tolerance, only a digest.

    bool reads_output() const { return !reader.empty() || !rate_pattern.empty() || !time_pattern.empty(); }
};

bool is_about_a_job(const Entry& entry);
// The jobs that a plan file's entries describe, in its order. Throws InputError, naming the place.
std::vector<JobRecipe> parse_jobs(const std::vector<Entry>& entries);

// The plan file that ships with Assay under that name, such as "lammps".
MaybeText ready_plan_text(const std::string& name);

// A copy in which each {{name}} is replaced by its value.
JobRecipe filled_in(JobRecipe recipe, const std::map<std::string, std::string>& values);
bool uses_folder(const JobRecipe& recipe);

}  // namespace assay::suite
