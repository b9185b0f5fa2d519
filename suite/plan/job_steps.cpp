#include "suite/plan/job_steps.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/record/application.h"

namespace assay::suite {
namespace {

std::vector<int> host_counts_for(const JobRecipe& recipe, int available) {
    if (!recipe.host_counts.empty()) return recipe.host_counts;
    std::vector<int> counts;
    for (int count = 1; recipe.doubles_hosts && count < available; count *= 2) counts.push_back(count);
    counts.push_back(available);
    return counts;
}

int cores_of_each_host(const Job& job, const Selection& selection) {
    if (selection.stage == Stage::group) return selection.group.ranks_per_host;
    const auto cores = static_cast<double>(one_per_core(job.resources.cpus).size());
    return std::max(static_cast<int>(std::min(cores, job.resources.cpu_quota.value_or(cores))), 1);
}

Step named_job_step(JobRecipe recipe, Job job, int hosts, const Selection& selection) {
    if (const int available = host_count_of(job); hosts > available) {
        Measurement skipped = missing_result(
            job, job_metric::rate, Outcome::skipped, Cause::not_applicable,
            fmt::format("job {} is to run on {} hosts, but this run has {}", recipe.name, hosts, available));
        skipped.params = {{job_param::job, recipe.name}, {job_param::hosts, std::int64_t{hosts}}};
        return {.probe = job.probe, .skipped = {skipped}};
    }
    if (!job.group.hosts.empty()) job.group.hosts.resize(static_cast<std::size_t>(hosts));
    const int cores = cores_of_each_host(job, selection);
    if (recipe.rank_per_core) recipe.ranks_per_host = cores;
    job.group.ranks_per_host = recipe.ranks_per_host > 0 ? recipe.ranks_per_host : cores;
    if (selection.stage == Stage::group) job.rdma = selection.fabric();
    if (recipe.seconds) {
        job.deadline += 2 * (*recipe.seconds - job.seconds);
        job.seconds = *recipe.seconds;
    }
    // Not every reader gives a rate.
    if (recipe.reads_output()) job.metrics = {job_metric::wall_time};
    const int ranks = hosts * job.group.ranks_per_host;
    const std::array<int, 3> grid = nearest_cube(ranks);
    const auto filled = std::make_shared<JobRecipe>(filled_in(
        std::move(recipe), {{"hosts", std::to_string(hosts)},
                            {"host-list", job.group.hosts.empty() ? "localhost" : join(job.group.hosts, ",")},
                            {"cores", std::to_string(cores)},
                            {"ranks", std::to_string(ranks)},
                            {"ranks-x", std::to_string(grid[0])},
                            {"ranks-y", std::to_string(grid[1])},
                            {"ranks-z", std::to_string(grid[2])}}));
    job.user_job = filled->run;
    return {.probe = job.probe, .jobs = {job}, .recipe = filled};
}

}  // namespace

std::array<int, 3> nearest_cube(int count) {
    std::array best{count, 1, 1};
    for (int z = 1; z <= count / z / z; ++z) {
        for (int y = z; count % z == 0 && y <= count / z / y; ++y) {
            const int x = count / z / y;
            if (x * y * z == count && x + y + z < best[0] + best[1] + best[2]) best = {x, y, z};
        }
    }
    return best;
}

std::vector<Step> job_steps(const Plan& plan, const Job& blank, const Selection& selection) {
    std::vector<Step> steps;
    for (const auto& recipe : plan.jobs) {
        if (recipe->name.empty()) {
            steps.push_back({blank.probe, {blank}});
            steps.back().jobs.front().user_job = recipe->run;
            continue;
        }
        for (const int hosts : host_counts_for(*recipe, host_count_of(blank)))
            steps.push_back(named_job_step(*recipe, blank, hosts, selection));
    }
    return steps;
}

}  // namespace assay::suite
