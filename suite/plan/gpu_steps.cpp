#include "suite/plan/gpu_steps.h"

#include "report/catalog/probes.h"

namespace assay::suite {
namespace {

// Six windows of sustained load are always measured, whatever the time budget.
constexpr double least_sustained_seconds = 12;

void skip_on(Step& step, Job job, const std::string& subject, const GpuProblem& why) {
    job.subject = subject;
    for (const std::string& metric : job.metrics)
        step.skipped.push_back(missing_result(job, metric, Outcome::skipped, why.cause, why.reason));
}

bool have_nvlink(const std::vector<Gpu>& gpus) {
    return std::ranges::all_of(gpus, [&](const Gpu& gpu) {
        return std::ranges::all_of(gpus, [&](const Gpu& other) {
            return &other == &gpu ||
                   (gpu.paths.contains(other.subject()) && gpu.paths.at(other.subject()) == "nvlink");
        });
    });
}

// By default NCCL uses NVLink wherever it can, which would leave the NICs of an NVLink rack untested.
std::vector<Job> jobs_between_hosts(const Probe& probe, Job job, const Selection& selection) {
    job.worker = "nccl-hosts";
    job.group = selection.group;
    job.group.ranks_per_host = 1;
    job.gpus_of_host = selection.gpus_of_host;
    // Each pair of hosts must connect first.
    job.deadline *= 2;
    job.startup_seconds *= 2;
    if (job.group.hosts.size() < 2) return {};
    if (selection.cliques.empty() || probe.name == probes::nccl_step) return {job};
    job.nccl_path = NcclPath::network;
    std::vector<Job> jobs{job};
    if (probe.name == probes::nccl_rails) return jobs;
    for (const auto& [clique, hosts] : selection.cliques) {
        Job& within = jobs.emplace_back(job);
        within.nccl_path = NcclPath::nvlink;
        within.subject = clique;
        within.group.hosts = hosts;
    }
    return jobs;
}

// Without IMEX, NCCL fails over NVLink with an error that names neither the service nor the host.
void skip_without_imex(Step& step, const Selection& selection) {
    std::erase_if(step.jobs, [&](const Job& job) {
        const auto host = std::ranges::find_if(
            job.group.hosts, [&](const std::string& name) { return selection.imex_problems.contains(name); });
        if (job.nccl_path != NcclPath::nvlink || host == job.group.hosts.end()) return false;
        skip_on(step, job, job.subject,
                {Cause::misconfigured, fmt::format("on {}, {}", *host, selection.imex_problems.at(*host))});
        return true;
    });
}

}  // namespace

MaybeText unmet_gpu_need(const Probe& probe, const Selection& selection) {
    const std::size_t count = selection.gpus.size();
    if (count == 0) return "an NVIDIA GPU";
    if (probe.reach == Reach::group && selection.stage != Stage::group) return "a group of hosts";
    if (probe.name == probes::nccl_gpudirect && !selection.has_rdma() && selection.fabric_provider != "efa")
        return "an RDMA port";
    if (probe.name == probes::nccl_halves && (count < 4 || count % 2 == 1))
        return "an even number of GPUs, four or more";
    const bool works_on_a_slice = !probe.takes_all_gpus || probe.name == probes::gpu_transfer;
    const auto is_slice = [](const Gpu& gpu) { return gpu.slice.has_value(); };
    if (!works_on_a_slice && std::ranges::any_of(selection.gpus, is_slice)) return "whole GPUs";
    const bool works_on_one = works_on_a_slice || probe.name == probes::nccl_step || probe.only_for_burn_in;
    if (count < 2 && !works_on_one) return "two GPUs";
    return std::nullopt;
}

Step gpu_step(const Probe& probe, Job job, const Selection& selection) {
    Step step{probe.name};
    if (const MaybeText lack = unmet_gpu_need(probe, selection)) {
        skip_on(step, job, whole_node, {Cause::not_applicable, "it needs " + *lack});
        return step;
    }
    job.rdma = selection.fabric();
    if (probe.name == probes::gpu_gemm) job.deadline += least_sustained_seconds;
    if (selection.stage == Stage::group) {
        step.jobs = jobs_between_hosts(probe, job, selection);
        skip_without_imex(step, selection);
        step.repeats = static_cast<int>(step.jobs.size());  // They take turns.
        if (step.jobs.empty())
            skip_on(step, job, whole_node, {Cause::peer_lost, "fewer than two hosts answered"});
        return step;
    }
    job.has_nvlink = have_nvlink(selection.gpus);
    for (const Gpu& gpu : selection.gpus) {
        if (gpu.slice) job.mig_slice = gpu.slice->uuid;
        if (gpu.problem) {
            skip_on(step, job, gpu.subject(), *gpu.problem);
            continue;
        }
        if (step.jobs.empty() || !probe.takes_all_gpus) step.jobs.push_back(job);
        if (!probe.takes_all_gpus) step.jobs.back().subject = gpu.subject();
        step.jobs.back().gpus.push_back(gpu.subject());
    }
    return step;
}

std::vector<Job> gpu_trial(Job trial, const Selection& selection) {
    const Probe& probe = probes::gpu_flops;
    trial.probe = probe.name;
    trial.worker = probe.worker;
    trial.metrics = probe.metric_names();
    return gpu_step(probe, trial, selection).jobs;
}

}  // namespace assay::suite
