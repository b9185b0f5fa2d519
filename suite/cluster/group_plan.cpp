// What a group run will do, and for how long.
#include "report/catalog/probes.h"
#include "report/input/decode.h"
#include "suite/cluster/group.h"
#include "suite/cluster/group_cabling.h"
#include "suite/cluster/host_requests.h"
#include "suite/cluster/nic_trials.h"
#include "suite/cluster/rounds.h"
#include "suite/cluster/scale_steps.h"
#include "suite/config/travelling_files.h"

namespace assay::suite {
namespace {

// A job for each host stands for its request in the plan.
Job member_job(const PlannedRun& alone) {
    Job job{.probe = probes::group_host.name, .seconds = alone.predicted_seconds() + 0.5};
    job.resources.emulated = alone.resources.emulated;
    // A host may have more to measure than this machine has. Its own supervisor limits each probe's time.
    job.deadline = 3 * (job.seconds + 2) + alone.plan.grace * (alone.resources.emulated ? 8 : 1);
    for (const Step& step : alone.steps) {
        job.deadline += step.jobs.empty() ? 0 : step.jobs.front().deadline;
        // A leader may have no GPU itself.
        if (is_gpu_probe(step.probe)) job.deadline += 4 * alone.plan.seconds.at(step.probe) + alone.plan.grace;
        // JAX starts anew in each round of a burn-in, on top of the time under load.
        if (step.probe == probes::xla_gemm && !step.jobs.empty())
            job.deadline +=
                step.jobs.front().startup_seconds * alone.plan.burn_seconds / alone.plan.burn_round_seconds();
    }
    return job;
}

Step own_runs(const Settings& settings, const PlannedRun& alone) {
    Job job = member_job(alone);
    Step step{job.probe};
    for (const std::string& host : settings.group.hosts) {
        job.subject = host;
        job.group.hosts = {host};
        step.jobs.push_back(job);
    }
    return step;
}

// One job stands for those of all the hosts, and takes as long as starting them all.
Step request_step(const char* name, const PlannedRun& planned, int repeats) {
    const auto hosts = static_cast<double>(planned.selection.group.hosts.size());
    Job job{.probe = name, .seconds = 0.03 * hosts, .group = {.hosts = {"all"}}};
    job.resources.emulated = planned.resources.emulated;
    return {name, {job}, {}, repeats};
}

// It adds to the time only where the hosts have no burn-in for it to run beside.
Step soak_step(const Settings& settings, const PlannedRun& planned) {
    Step step =
        request_step(planned.selection.has_rdma() ? probes::soak_rdma.name : probes::soak_tcp.name, planned, 1);
    step.jobs.front().seconds += settings.between_only ? planned.plan.burn_seconds : 0;
    if (!settings.between_only) step.jobs.front().subject = "beside the burn-in";
    return step;
}

void check_group(const Settings& settings) {
    const std::vector<std::string>& hosts = settings.group.hosts;
    if (hosts.size() < 2)
        throw InputError("A group needs two hosts or more. To measure one machine, run assay on it.");
    const std::set<std::string> known(hosts.begin(), hosts.end());
    for (const auto& [host, leaf] : settings.leaves) {
        if (!known.contains(host))
            throw InputError("--switch {}: '{}' is not one of the hosts. {}", leaf, host, suggest(host, hosts));
    }
    if (!settings.scales.empty() && std::ranges::max(settings.scales) > std::ssize(hosts) &&
        !settings.between_only)
        throw InputError("--scales: {} is more than the {} hosts. Give smaller numbers.",
                         std::ranges::max(settings.scales), hosts.size());
    check_cabling_settings(settings);
    const bool soaks = wants_soak(settings, plan_of(settings));
    if (!soaks && (settings.soak_only || settings.soak.value_or(false)))
        throw InputError("A soak needs a length. Add --duration, and do not give --soak no.");
    const std::size_t needed = descriptors_per_job * hosts.size() * (soaks ? 2 : 1) + 64;
    if (const std::size_t limit = raise_descriptor_limit(); limit < needed) {
        throw InputError(
            "{} hosts need {} open files, and the hard limit here is {}. Raise it with ulimit -Hn, or in "
            "limits.conf.",
            hosts.size(), needed, limit);
    }
}

}  // namespace

Selection group_selection(const Settings& settings, const PlannedRun& planned) {
    return {.only = settings.only,
            .tuning = planned.profile.name != Profile().name,
            .stage = Stage::group,
            .group = settings.group,
            .fabric_provider = settings.probe_options.fabric_provider,
            .dpdk = settings.dpdk};
}

PlannedRun plan_group_run(const Settings& settings) {
    check_group(settings);
    // The disks, folders and ports that are named are the hosts', not ours.
    Settings here = settings;
    here.storage = {.shared = settings.storage.shared.empty() ? "" : "/"};
    const PlannedRun alone = plan_run(here, {}, Stage::member);

    PlannedRun planned = alone;
    planned.problems.clear();
    planned.selection = group_selection(settings, alone);
    Selection& selection = planned.selection;
    selection.gpus = alone.selection.gpus;
    selection.xla_devices = alone.selection.xla_devices;
    selection.group.ranks_per_host = static_cast<int>(one_per_core(alone.resources.cpus).size());
    use_rails(alone.selection.verbs, alone.selection.efa, settings, selection);
    const std::vector<Step> between = schedule(planned.plan, selection, planned.resources, {});

    planned.steps = {own_runs(settings, alone), request_step(probes::group_health.name, planned, 2)};
    const auto add = [&](const std::vector<Step>& steps) {
        planned.steps.insert(planned.steps.end(), steps.begin(), steps.end());
    };
    if (const Plan plan = plan_of(settings); wants_soak(settings, plan)) {
        planned.plan.burn_seconds = plan.burn_seconds;
        planned.steps.insert(planned.steps.begin() + 1, soak_step(settings, planned));
    }
    if (!settings.campaign.empty()) add(campaign_steps(settings, planned, between));
    const std::vector<Step> scales =
        scale_steps(settings, between, {settings.group.hosts.begin(), settings.group.hosts.end()});
    add(between);
    add(scales);
    if (selection.tuning && !between.empty()) {
        const std::vector<Step> trials = nic_trial_steps(settings, planned);
        const int switches = static_cast<int>(trials.size()) * (planned.plan.trial_pairs + 2);
        add({request_step(probes::group_settings.name, planned, 2 + switches)});
        add(trials);
        if (alone.may_change || !trials.empty()) {
            add(between);
            add(scales);
        }
    }
    if (settings.soak_only) planned.steps.resize(2);
    planned.machine = {.node = {.name = settings.name.empty() ? "group" : settings.name}};
    planned.resources.cpu_quota.reset();
    return planned;
}

RunRequest host_run_request(const Settings& settings) {
    RunRequest request;
    // Each host listens for LLDP, but only the leader needs a file of the whole fabric.
    if (!settings.cabling.empty())
        request.settings.push_back({"cabling", settings.cabling == "discover" ? "discover" : "none"});
    for (const auto& [name, value] : settings.given) {
        const SettingInfo& setting = setting_named(name);
        if (setting.in_group != InGroup::every_host) continue;
        const bool is_file = setting.sends_file(value);
        const std::string copy = travelling_name(name, value);
        if (is_file) request.files[copy] = plain_text(read_file(value));
        request.settings.push_back({name, is_file ? copy : value});
    }
    return request;
}

}  // namespace assay::suite
