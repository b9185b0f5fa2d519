#include "suite/run/named_job.h"

#include "report/base/text.h"
#include "report/record/application.h"
#include "suite/plan/job_steps.h"
#include "suite/run/job_results.h"
#include "suite/run/output_files.h"
#include "suite/run/supervisor/mpirun.h"

namespace assay::suite {
namespace {

// One rank on this machine needs no launcher.
bool starts_with_mpirun(const JobRecipe& recipe, const Job& job) {
    return recipe.ranks_per_host > 1 || (recipe.ranks_per_host == 1 && !job.group.hosts.empty());
}

std::vector<std::string> outputs_of_runs(const UserJob& job) {
    std::vector<std::string> outputs;
    outputs.reserve(static_cast<std::size_t>(job.runs));
    for (int number = 0; number < job.runs; ++number)
        outputs.push_back(read_file(fs::path(job.capture) / std::to_string(number), output_limit));
    return outputs;
}

NamedJobResults run_in_folder(Step step, const JobRecipe& recipe, const RunStep& run) {
    const TempFolder capture;
    Job& job = step.jobs.front();
    job.user_job = recipe.run;
    if (recipe.reads_output()) job.user_job.capture = capture.path();
    if (starts_with_mpirun(recipe, job))
        job.user_job.launcher = application_launcher(job, recipe.rank_per_core);
    job.rdma = {};  // It only chose the launcher's options.
    const OutputFileWatch outputs(recipe);

    NamedJobResults results{.measurements = run(step)};
    if (!std::ranges::all_of(results.measurements, &Measurement::measured)) return results;
    if (recipe.reads_output()) read_rates(results.measurements, recipe, job, outputs_of_runs(job.user_job));
    try {
        results.files = outputs.read(host_count_of(job));
    } catch (const InputError& error) {
        // A run that did not do its work must not be priced.
        std::erase_if(results.measurements, [](const Measurement& m) { return m.measured(); });
        results.measurements.push_back(
            missing_result(job, job_metric::rate, Outcome::failed, Cause::misconfigured, error.what()));
    }
    return results;
}

NamedJobResults try_named_job(const Step& step, const RunStep& run) {
    const auto skipped = [&](Cause cause, const std::string& reason) {
        return NamedJobResults{
            {missing_result(step.jobs.front(), job_metric::wall_time, Outcome::skipped, cause, reason)}};
    };
    if (const std::vector<std::string> missing = missing_for_job(step); !missing.empty())
        return skipped(Cause::library_missing, "it lacks " + join(missing, ", "));
    std::optional<TempFolder> folder;
    JobRecipe recipe = *step.recipe;
    try {
        // Not in /tmp, which the other hosts cannot see.
        if (uses_folder(recipe)) {
            folder.emplace(fs::current_path(), "assay-job-");
            recipe = filled_in(recipe, {{"folder", folder->path()}});
            for (const auto& [file, text] : recipe.inputs) create_file(folder->path() / file, text);
        }
    } catch (const std::runtime_error& error) {
        return skipped(Cause::misconfigured,
                       fmt::format("its inputs cannot be written to the current folder ({})", error.what()));
    }
    return run_in_folder(step, recipe, run);
}

}  // namespace

std::string job_title(const Step& step) {
    const std::vector<std::string>& hosts = step.jobs.front().group.hosts;
    return step.recipe->name + (hosts.empty() ? "" : " on " + counted(hosts.size(), "host"));
}

std::vector<std::string> missing_for_job(const Step& step) {
    std::vector<std::string> missing;
    for (const std::string& name : step.recipe->needs) {
        std::error_code ignored;
        if (contains(name, "/") ? !fs::exists(name, ignored) : !find_program(name)) missing.push_back(name);
    }
    if (starts_with_mpirun(*step.recipe, step.jobs.front()) && !users_mpirun()) missing.emplace_back("mpirun");
    return missing;
}

NamedJobResults run_named_job(const Step& step, const RunStep& run) {
    NamedJobResults results = try_named_job(step, run);
    name_job_results(results.measurements, *step.recipe, step.jobs.front());
    return results;
}

}  // namespace assay::suite
