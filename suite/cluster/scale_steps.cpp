#include "suite/cluster/scale_steps.h"

#include "report/render/fleet_page.h"
#include "report/verdict/node/scale.h"

namespace assay::suite {
namespace {

struct ScaleRun {
    int hosts = 0;
    bool forces_ring = false;
    auto operator<=>(const ScaleRun&) const = default;
};

std::set<ScaleRun> runs_of(const std::string& probe, const Settings& settings, int available) {
    std::set<ScaleRun> runs;
    if (probe == probes::nccl_allreduce || probe == probes::mpi_allreduce) {
        for (const int hosts : settings.scales) runs.insert({std::min(hosts, available), uses_nccl(probe)});
    }
    if (!settings.order) return runs;
    for (const Floor& floor : settings.order->floors) {
        const std::optional<int> hosts = ordered_scale(floor);
        if (floor.probe != probe || !hosts || least_scale(*settings.order, *hosts) > available) continue;
        const auto algorithm = floor.params.find("algorithm");
        runs.insert(
            {std::min(*hosts, available), algorithm != floor.params.end() && algorithm->second == "ring"});
    }
    return runs;
}

// Hosts on one switch come together, so that a small set stays on it and a large one crosses the spine.
std::vector<std::string> hosts_by_switch(const Settings& settings, std::vector<std::string> hosts) {
    std::map<std::string, std::size_t> first_seen;
    const auto leaf_of = [&](const std::string& host) {
        return settings.leaves.contains(host) ? settings.leaves.at(host) : "";
    };
    for (const std::string& host : hosts) first_seen.emplace(leaf_of(host), first_seen.size());
    std::ranges::stable_sort(hosts, {}, [&](const std::string& host) { return first_seen.at(leaf_of(host)); });
    return hosts;
}

Job job_on_set(Job job, const ScaleRun& run, std::vector<std::string>::const_iterator first) {
    job.group.hosts.assign(first, first + run.hosts);
    job.subject = Subject::of(SubjectKind::group, job.group.hosts.front() + ".." + job.group.hosts.back());
    job.forces_ring = run.forces_ring;
    return job;
}

}  // namespace

std::vector<Step> scale_steps(const Settings& settings, const std::vector<Step>& between,
                              const std::set<std::string>& hosts) {
    std::vector<Step> steps;
    for (const Step& whole : between) {
        if (whole.jobs.empty()) continue;
        const Job& job = whole.jobs.front();
        std::vector<std::string> all = hosts_by_switch(settings, job.group.hosts);
        std::erase_if(all, [&](const std::string& host) { return !hosts.contains(host); });
        const int count = static_cast<int>(all.size());
        if (count < 2) continue;
        for (const ScaleRun& run : runs_of(whole.probe, settings, count)) {
            Step& step = steps.emplace_back(Step{whole.probe});
            for (int first = 0; first + run.hosts <= count; first += run.hosts)
                step.jobs.push_back(job_on_set(job, run, all.cbegin() + first));
            if (count % run.hosts != 0)
                steps.push_back({whole.probe, {job_on_set(job, run, all.cend() - run.hosts)}});
        }
    }
    return steps;
}

bool is_scale_step(const Step& step) {
    return !step.jobs.empty() && Subject(step.jobs.front().subject).is(SubjectKind::group);
}

void name_scale_results(const Step& step, std::vector<Measurement>& results) {
    for (Measurement& m : results) {
        m.headline = false;
        m.params["hosts"] = std::ssize(step.jobs.front().group.hosts);
        if (uses_nccl(step.probe))
            m.params.emplace("algorithm", step.jobs.front().forces_ring ? "ring" : "auto");
        const auto job = std::ranges::find(step.jobs, m.subject, &Job::subject);
        if (job != step.jobs.end()) m.details[host_list_detail] = slurm_host_list(job->group.hosts);
    }
}

}  // namespace assay::suite
