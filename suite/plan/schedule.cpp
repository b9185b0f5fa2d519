#include "suite/plan/schedule.h"

#include <cmath>
#include <set>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "suite/plan/gpu_steps.h"
#include "suite/plan/job_steps.h"
#include "suite/plan/xla_steps.h"

namespace assay::suite {
namespace {

// Less than this leaves a disk job no time to fill a file and measure.
constexpr double least_disk_seconds = 3;
// Under emulation, starting a program takes longer than measuring with it.
constexpr double emulation_factor = 2;

Job job_for(const Probe& probe, double seconds, const Plan& plan, const Resources& resources) {
    Job job{.probe = probe.name,
            .worker = probe.worker,
            .method = probe.method,
            .metrics = probe.metric_names(),
            .seconds = seconds,
            .precision = plan.precision,
            .silent = probe.silent,
            .resources = resources};
    job.full_sweeps = plan.full_sweeps && !resources.emulated;
    job.steady_state = plan.steady_state;
    job.options = plan.options;
    double grace = plan.grace;
    if (resources.emulated) {
        job.marks.push_back(Mark::emulated);
        job.seconds *= emulation_factor;
        grace *= 8;
    }
    if (const double quota = resources.cpu_quota.value_or(1); quota < 1) {
        job.marks.push_back(Mark::cpu_quota);
        grace /= quota;
    }
    // NCCL can take a minute to start on Blackwell.
    if (uses_nccl(probe)) job.startup_seconds = 6 * grace;
    // JAX starts its devices and compiles before it measures, which takes minutes on Trainium.
    if (uses_xla(probe)) job.startup_seconds = 20 * grace;
    job.deadline = 2 * job.seconds + grace + job.startup_seconds;
    fit_to_burn_in(job);
    return job;
}

void skip(Step& step, Job job, const Unusable& why) {
    job.subject = why.subject;
    for (const std::string& metric : job.metrics) {
        step.skipped.push_back(missing_result(job, metric, Outcome::skipped, why.cause, why.reason));
    }
}

bool uses_real_nics(const Selection& selection) {
    return selection.dpdk != std::vector<std::string>{virtual_nic};
}

const char* dpdk_setting_problem(const Selection& selection) {
    if (selection.stage == Stage::group)
        return uses_real_nics(selection)
                   ? nullptr
                   : "the virtual device cannot connect two hosts; name a NIC with --dpdk";
    return uses_real_nics(selection) && selection.dpdk.size() % 2 == 1
               ? "on a single machine, --dpdk needs pairs of NICs that are cabled to each other"
               : nullptr;
}

std::optional<Unusable> unmet_need(const Probe& probe, const Plan& plan, const Selection& selection,
                                   const Resources& resources, const Storage& storage) {
    const auto lacks = [](const char* reason) { return Unusable{whole_node, Cause::not_applicable, reason}; };
    if (probe.needs == Needs::rdma && !selection.has_rdma()) return lacks("it needs an RDMA port");
    if (probe.needs == Needs::fabric && selection.fabric_provider.empty())
        return lacks("it needs EFA, or --fabric-provider");
    if (probe.needs == Needs::dpdk) {
        if (selection.dpdk.empty()) return lacks("it needs NICs, named with --dpdk");
        if (const char* reason = dpdk_setting_problem(selection))
            return Unusable{whole_node, Cause::misconfigured, reason};
    }
    if (probe.needs == Needs::command && plan.jobs.empty())
        return lacks("it needs a [job] or [jobs.NAME] in the plan file");
    if (selection.stage == Stage::group) {
        if (selection.group.hosts.size() > 1) return std::nullopt;
        return Unusable{whole_node, Cause::peer_lost, "fewer than two hosts answered"};
    }
    const std::string_view job_worker = probe.worker;
    const bool two_ranks = probe.needs == Needs::two_cpus || job_worker == "net" ||
                           probe.needs == Needs::rdma || probe.needs == Needs::fabric ||
                           probe.needs == Needs::dpdk;
    if (two_ranks && resources.cpus.size() < 2) return lacks("it needs two CPUs");
    if (probe.needs == Needs::two_cores && one_per_core(resources.cpus).size() < 2)
        return lacks("it needs two cores");
    if (probe.needs == Needs::shared_path && storage.shared.empty())
        return lacks("it needs a folder, named with --shared");
    return std::nullopt;
}

// Each disk gets its own cores, from its own NUMA node where possible.
void assign_cores(std::vector<Job>& jobs, const Resources& resources) {
    constexpr std::size_t most = 32;
    std::vector<Cpu> spare = jobs.size() == 1 ? resources.cpus : one_per_core(resources.cpus);
    std::stable_partition(spare.begin(), spare.end(), [](const Cpu& cpu) { return cpu.id == cpu.core; });
    if (spare.size() < jobs.size()) {
        for (Job& job : jobs) job.marks.push_back(Mark::shared_link);
        return;
    }
    const auto each = static_cast<std::ptrdiff_t>(std::min(most, spare.size() / jobs.size()));
    for (Job& job : jobs) {
        std::stable_partition(spare.begin(), spare.end(),
                              [&](const Cpu& cpu) { return cpu.numa == job.disks.front().numa; });
        job.resources.cpus.assign(spare.begin(), spare.begin() + each);
        spare.erase(spare.begin(), spare.begin() + each);
    }
}

// Disks on different links run at once. Those on one link take turns, as far as the budget allows; beyond
// that they run together and are marked, so that the time never grows with the number of disks.
std::vector<Step> disk_steps(const Probe& probe, double seconds, const Plan& plan, const Resources& resources,
                             const Storage& storage) {
    std::map<std::string, std::vector<DiskTarget>> links;
    for (const DiskTarget& disk : storage.targets) links[disk.link].push_back(disk);
    // A folder on RAID or LVM may lie on any of the others, so it runs alone.
    const std::vector<DiskTarget> run_alone = links[""];
    links.erase("");
    const std::size_t cores = one_per_core(resources.cpus).size();
    // A fast disk takes four cores to saturate.
    const std::size_t at_once = std::max<std::size_t>(cores / 4, 1);
    std::size_t turns = (storage.targets.size() - run_alone.size() + at_once - 1) / at_once;
    for (const auto& [link, disks] : links) turns = std::max(turns, disks.size());
    const bool together = storage.targets.size() > 1 && !plan.steady_state;
    const std::size_t others = run_alone.size() + (together ? 1 : 0);
    const auto affordable = static_cast<std::size_t>(seconds / least_disk_seconds);
    // In a steady state every disk needs the whole time, so the run grows with the turns.
    if (!plan.steady_state) turns = std::min(turns, std::max(affordable, others + 1) - others);
    const auto step_count = static_cast<double>(std::max<std::size_t>(turns + others, 1));
    const double each =
        plan.steady_state ? seconds : std::max(seconds / step_count, std::min(seconds, least_disk_seconds));
    const Job blank = job_for(probe, each, plan, resources);

    std::vector<Step> steps(turns, Step{probe.name});
    std::size_t next = 0;
    for (const auto& [link, disks] : links) {
        for (std::size_t i = 0; i < disks.size(); ++i) {
            Job job = blank;
            job.subject = disks[i].subject;
            job.disks = {disks[i]};
            if (i >= turns || i + turns < disks.size()) job.marks.push_back(Mark::shared_link);
            steps[next++ % turns].jobs.push_back(job);
        }
    }
    for (const DiskTarget& disk : run_alone) {
        Job& job = steps.emplace_back(Step{probe.name, {blank}}).jobs.front();
        job.subject = disk.subject;
        job.disks = {disk};
    }
    for (Step& step : steps) assign_cores(step.jobs, resources);
    if (steps.empty()) steps.push_back({probe.name});
    for (const Unusable& disk : storage.unusable) skip(steps.front(), blank, disk);
    if (together) {
        steps.push_back({probe.name, {blank}});
        steps.back().jobs.front().disks = storage.targets;
    }
    return steps;
}

// Whether a probe runs without being named: one that needs special hardware or a setting runs only if that is
// present.
bool runs_by_default(const Probe& probe, const Plan& plan, const Selection& selection, const Storage& storage) {
    if (plan.names_its_probes) return true;
    if (probe.needs == Needs::gpu && unmet_gpu_need(probe, selection)) return false;
    if (probe.name == probes::xla_allreduce && selection.xla_devices.size() == 1) return false;
    if (is_added_by_burn_in(probe.name, plan, selection.has_rdma() || !selection.fabric_provider.empty()))
        return true;
    if (probe.only_for_burn_in) return false;
    if (probe.name == probes::nccl_gpudirect && !selection.needs_gpudirect) return false;
    if (selection.tuning && plan.essentials_when_tuning && !probe.essential) return false;
    switch (probe.needs) {
        case Needs::shared_path: return !storage.shared.empty();
        case Needs::peer: return selection.stage == Stage::group;
        case Needs::rdma: return selection.has_rdma();
        case Needs::fabric: return !selection.fabric_provider.empty();
        case Needs::dpdk: return !selection.dpdk.empty();
        case Needs::command: return !plan.jobs.empty();
        default: return true;
    }
}

bool belongs_to(Stage stage, const Probe& probe) {
    return stage == Stage::alone || probe.reach != (stage == Stage::group ? Reach::node : Reach::group);
}

std::vector<const Probe*> selected_probes(const Plan& plan, const Selection& selection,
                                          const Storage& storage) {
    std::set<std::string> named;
    bool all_by_wildcard = false;
    for (const std::string& glob : selection.only) {
        const auto matches = probes_matching(glob);
        if (std::ranges::none_of(matches,
                                 [&](const std::string& probe) { return plan.seconds.contains(probe); })) {
            throw InputError("Plan {} has no probe that matches '{}'. Add one to it, or use another plan.",
                             plan.name, glob);
        }
        if (matches.size() == catalog().size()) {
            all_by_wildcard = true;
        } else {
            std::ranges::copy_if(matches, std::inserter(named, named.end()), [&](const std::string& probe) {
                return plan.burn_seconds > 0 || probe_named(probe).is_selected_by(glob);
            });
        }
    }
    std::vector<const Probe*> probes;
    for (const Probe& probe : catalog()) {
        const bool by_default = runs_by_default(probe, plan, selection, storage);
        const bool wanted =
            named.contains(probe.name) || (by_default && (selection.only.empty() || all_by_wildcard));
        const bool has_device = probe.needs != Needs::xla || !selection.xla_devices.empty() ||
                                selection.asks_for_xla || plan.asks_for_xla ||
                                std::ranges::any_of(selection.only, names_xla);
        if (wanted && has_device && plan.seconds.contains(probe.name) && belongs_to(selection.stage, probe))
            probes.push_back(&probe);
    }
    if (probes.empty() && selection.stage == Stage::alone) {
        throw InputError("Plan {} has nothing to run here. Widen --only, or name a folder with --shared.",
                         plan.name);
    }
    return probes;
}

RdmaUse ports_for(const Probe& probe, const Selection& selection) {
    if (probe.needs == Needs::rdma) return selection.verbs;
    if (probe.needs == Needs::fabric) {
        if (selection.fabric_provider.starts_with("verbs")) return selection.verbs;
        return selection.fabric_provider == "efa" ? selection.efa : RdmaUse();
    }
    return probe.measures_mpi && selection.stage == Stage::group ? selection.fabric() : RdmaUse();
}

// Ports are measured in turn, so a machine with many takes longer than the plan allows for.
void allow_for_ports(Job& job, const Plan& plan) {
    constexpr double least_seconds_each = 0.5;
    const auto turns =
        static_cast<double>(job.rdma.ports.size()) * ring_rounds(static_cast<int>(job.group.hosts.size()));
    job.seconds = std::max(job.seconds, least_seconds_each * turns);
    job.deadline += turns * plan.grace / 2 * (job.resources.emulated ? 8 : 1);
}

// The problem size, not the time budget, determines how long an LU solve takes.
void size_the_solve(Job& job, const Plan& plan) {
    constexpr double usual_core_rate = 25e9;
    constexpr double slowest_core_rate = 1e9;
    const auto hosts = static_cast<double>(std::max<std::size_t>(job.group.hosts.size(), 1));
    const double bytes = plan.lu_memory * static_cast<double>(job.resources.memory_bytes) * hosts;
    job.lu_order = plan.lu_order > 0 ? plan.lu_order : std::llround(std::sqrt(bytes / 8));
    if (job.lu_order == 0) return;
    const double cores = hosts * static_cast<double>(one_per_core(job.resources.cpus).size());
    const double core_work = 2 * std::pow(static_cast<double>(job.lu_order), 3) / 3 / cores;
    job.seconds = std::max(job.seconds, core_work / usual_core_rate);
    job.deadline += core_work / slowest_core_rate;
}

Step single_step(const Probe& probe, double seconds, const Plan& plan, const Selection& selection,
                 const Resources& resources, const Storage& storage) {
    Step step{probe.name};
    Job job = job_for(probe, seconds, plan, resources);
    if (probe.needs == Needs::shared_path) job.shared_path = storage.shared;
    // Every host of a group loads the file system at the same time.
    if (probe.needs == Needs::shared_path && selection.stage == Stage::member)
        job.marks.push_back(Mark::shared_link);
    job.options.fabric_provider = selection.fabric_provider;
    job.group = selection.group;
    if (!probe.all_cores) job.group.ranks_per_host = 1;
    job.measures_mpi = probe.measures_mpi;
    job.in_pairs = probe.runs_in_pairs();
    job.rdma = ports_for(probe, selection);
    if (!job.measures_mpi) allow_for_ports(job, plan);
    if (probe.name == probes::job_lu) size_the_solve(job, plan);
    if (probe.needs == Needs::dpdk && uses_real_nics(selection)) {
        for (const std::string& host : selection.group.hosts) job.dpdk_nics[host] = selection.dpdk;
        if (job.dpdk_nics.empty()) job.dpdk_nics[""] = selection.dpdk;
    }
    if (const auto need = unmet_need(probe, plan, selection, resources, storage)) {
        skip(step, job, *need);
    } else {
        step.jobs.push_back(job);
    }
    return step;
}

}  // namespace

double Step::predicted_seconds() const {
    if (jobs.empty()) return 0;
    const Job& job = jobs.front();
    // Sampling stops between two thirds of a budget and its end.
    const double work = job.has_worker() ? 0.9 * job.seconds : job.seconds;
    // A short pass uses its whole budget, plus a little to start its process.
    if (job.headline_only) return job.seconds + 0.1;
    if (!job.is_remote()) return repeats * work;
    // mpirun starts a daemon on each host, and the leader one mpirun for each job.
    const auto count = static_cast<double>(jobs.size());
    const double launch =
        (job.has_worker() ? 0.7 : 0.3) + 0.03 * count + 0.02 * static_cast<double>(job.group.hosts.size());
    return repeats * (work + launch * (job.resources.emulated ? 20 : 1));
}

double predicted_seconds(const std::vector<Step>& steps) {
    double seconds = 0;
    for (const Step& step : steps) seconds += step.predicted_seconds();
    return seconds;
}

std::vector<Step> schedule(const Plan& plan, const Selection& selection, const Resources& resources,
                           const Storage& storage) {
    const std::vector<const Probe*> probes = selected_probes(plan, selection, storage);
    const auto budget = [&](const Probe& probe) {
        return std::max(plan.seconds.at(probe.name),
                        probe.seconds.per_numa_node * static_cast<double>(resources.memory_nodes.size()));
    };
    double wanted = 0;
    // The probes of accelerators add to a plan's time, and take none from the others.
    for (const Probe* probe : probes)
        wanted += probe->measures_accelerators() ? 0 : budget(*probe) * (selection.tuning ? 2 : 1);
    const double room = plan.total ? std::max(*plan.total - selection.trial_seconds, *plan.total / 2) : wanted;
    const double scale = wanted > room ? room / wanted : 1;

    std::vector<Step> steps;
    for (const Probe* probe : probes) {
        const double seconds = budget(*probe) * scale;
        if (probe->needs == Needs::gpu) {
            steps.push_back(gpu_step(*probe, job_for(*probe, budget(*probe), plan, resources), selection));
            continue;
        }
        if (probe->needs == Needs::xla) {
            steps.push_back(xla_step(*probe, job_for(*probe, budget(*probe), plan, resources), selection));
            continue;
        }
        if (probe->needs == Needs::disk) {
            for (Step& step : disk_steps(*probe, seconds, plan, resources, storage))
                steps.push_back(std::move(step));
            continue;
        }
        steps.push_back(single_step(*probe, seconds, plan, selection, resources, storage));
        if (probe->needs == Needs::command && !steps.back().jobs.empty()) {
            const Job blank = steps.back().jobs.front();
            steps.pop_back();
            std::ranges::move(job_steps(plan, blank, selection), back_inserter(steps));
        }
    }
    return steps;
}

Job pair_job(const Plan& plan, Transport transport, const Resources& resources) {
    const Probe& probe = transport == Transport::tcp ? probes::campaign_tcp : probes::campaign_rdma;
    const auto budget = plan.seconds.find(probes::tcp_bandwidth.name);
    return job_for(probe, budget != plan.seconds.end() ? budget->second / 2 : 5, plan, resources);
}

Job soak_job(const Probe& probe, double seconds, const Plan& plan, const Resources& resources) {
    Job job = job_for(probe, seconds, plan, resources);
    job.seconds = seconds;
    job.deadline =
        seconds +
        plan.grace * (resources.emulated ? 24 : 3);  // On cores that are all busy, starting takes longer.
    job.crowded = true;
    job.measures_mpi = probe.measures_mpi;
    return job;
}

Job network_trial_job(const Plan& plan, const Resources& resources) {
    return job_for(probes::tuning_network, 2 * plan.trial_seconds, plan, resources);
}

Job trial_job(const Plan& plan, const Resources& resources) {
    return job_for(probes::tuning_trial, plan.trial_seconds, plan, resources);
}

}  // namespace assay::suite
