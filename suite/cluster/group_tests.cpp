#include "suite/cluster/group_tests.h"

#include <fmt/core.h>

#include "report/catalog/probes.h"
#include "report/verdict/cabling/slow_cables.h"
#include "suite/cluster/group_cabling.h"
#include "suite/cluster/host_requests.h"
#include "suite/cluster/nic_trials.h"
#include "suite/cluster/rail_map.h"
#include "suite/cluster/recovery.h"
#include "suite/cluster/rounds.h"
#include "suite/cluster/scale_steps.h"
#include "suite/plan/xla_steps.h"
#include "suite/run/dpdk_nics.h"
#include "suite/run/job_results.h"
#include "suite/run/measure_loop.h"
#include "tuning/knobs/gpu.h"
#include "tuning/knobs/nic.h"

namespace assay::suite {
namespace {

constexpr int most_ranks_per_host = 256;

// The profile's settings, and the trials that won on this host.
std::vector<Setting> settings_kept(const Profile& profile, const Report& host, const Group& group) {
    std::vector<Setting> settings = profile.settings;
    for (const Trial& trial : host.trials) {
        if (!trial.kept) continue;
        for (const auto& [knob, value] : trial.settings) settings.push_back({knob, value});
    }
    for (Setting& setting : settings) {
        if (setting.knob == "mtu") setting.value += "@" + group.interface;
    }
    restrict_to_gpus(host.inventory.gpus, settings);
    return settings;
}

void add_gpus_of(const std::string& host, const std::vector<Gpu>& gpus, Selection& selection) {
    std::vector<std::string> used;
    std::set<MaybeText> cliques;
    select_xla_devices(gpus, selection);
    for (const Gpu& gpu : gpus) {
        if (!gpu.is_in_scope()) continue;
        selection.gpus.push_back(gpu);
        used.push_back(gpu.subject());
        cliques.insert(gpu.clique_subject());
    }
    if (used.size() < gpus.size() && !used.empty()) selection.gpus_of_host[host] = used;
    if (const MaybeText clique = cliques.size() == 1 ? *cliques.begin() : std::nullopt)
        selection.cliques[*clique].push_back(host);
}

// Without kinds of node in the order, a host that has no GPUs in a group that has them is a fault.
bool is_sold_without_gpus(const Report& host) {
    return host.inventory.gpus.empty() && host.order && host.order->kind;
}

// Most of the changes repeat those of the host's own run.
void add_new_changes(std::vector<Change>& known, const std::vector<Change>& changes) {
    const auto identity = [](const Change& change) {
        return std::tie(change.knob, change.file, change.outcome, change.after, change.restored);
    };
    for (const Change& change : changes) {
        if (std::ranges::none_of(known, [&](const Change& old) { return identity(old) == identity(change); }))
            known.push_back(change);
    }
}

class GroupTests {
public:
    GroupTests(const Settings& settings, const PlannedRun& planned, const GroupRun& run,
               std::set<std::string> hosts)
        : settings_(settings),
          planned_(planned),
          run_(run),
          requests_(run, settings.group, planned.plan.grace * (any_emulated(run.reports) ? 8 : 1)),
          hosts_(std::move(hosts)) {}

    void measure_all() {
        GroupCabling cabling(settings_, run_, hosts_);
        requests_.open_counters(hosts_);
        HostTuning neighbours = requests_.apply(neighbour_table_settings());
        if (!settings_.campaign.empty()) run_campaign(cabling.leaves());
        const std::vector<Step> steps = steps_between();
        for (const Step& step : steps) run_.group.run.required.push_back(step.probe);
        note_unlinked_ports(steps);
        measure(steps, Phase::delivered);
        if (planned_.selection.tuning && !steps.empty() && !run_.supervisor.is_stopping())
            tune_and_measure(steps);
        requests_.restore(neighbours);
        record_as_not_tuning(neighbours.changes);
        requests_.close_counters();
        cabling.finish();
    }

private:
    // The steps depend on who answered, and on what they have.
    std::vector<Step> steps_between() const {
        Selection selection = group_selection(settings_, planned_);
        std::erase_if(selection.group.hosts, [&](const std::string& host) { return !hosts_.contains(host); });
        int& ranks = selection.group.ranks_per_host = most_ranks_per_host;
        for (const std::string& host : hosts_) {
            const Report& report = run_.reports.at(host);
            add_gpus_of(host, report.inventory.gpus, selection);
            if (const MaybeText problem =
                    report.inventory.imex ? report.inventory.imex->problem() : std::nullopt)
                selection.imex_problems[host] = *problem;
            ranks = std::clamp(report.run.cores_used, 1, ranks);
        }
        std::erase_if(selection.cliques, [](const auto& clique) { return clique.second.size() < 2; });
        const auto inventories = inventories_of(run_.reports, hosts_);
        use_rails(map_rails(inventories, false).use, map_rails(inventories, true).use, settings_, selection);
        std::vector<Step> steps =
            schedule(planned_.plan, selection, {.emulated = any_emulated(run_.reports)}, {});
        for (Step& step : steps) {
            if (!probe_named(step.probe).measures_accelerators()) continue;
            for (Job& job : step.jobs)
                std::erase_if(job.group.hosts, [&](const std::string& host) {
                    return is_sold_without_gpus(run_.reports.at(host));
                });
        }
        return steps;
    }

    // Hosts should be identical: a port that is down or missing here, and up on another host, was meant to be
    // up.
    void note_unlinked_ports(const std::vector<Step>& steps) const {
        for (const auto& [probe, efa] :
             {std::pair{probes::rdma_verbs.name, false}, {probes::fabric_messages.name, true}}) {
            if (std::ranges::count(steps, probe, &Step::probe) == 0) continue;
            for (const std::string& port : map_rails(inventories_of(run_.reports, hosts_), efa).unlinked) {
                run_.group.measurements.push_back(missing_result(
                    {.probe = probe, .subject = port}, "link", Outcome::skipped, Cause::device_absent,
                    "this port has no link or is missing, but the same port on another host is up"));
            }
        }
    }

    HostSettings neighbour_table_settings() const {
        HostSettings settings;
        const std::optional<std::size_t> entries = needed_neighbour_table_size(settings_.group);
        for (const std::string& host : hosts_) {
            if (entries && planned_.selection.tuning)
                settings[host] = {{neighbour_knob, std::to_string(*entries)}};
        }
        return settings;
    }

    void measure(const std::vector<Step>& steps, Phase phase) {
        const MeasureLoop loop{.report = run_.group,
                               .supervisor = run_.supervisor,
                               .progress = run_.progress,
                               .precision = planned_.plan.precision,
                               .has_two_phases = planned_.selection.tuning,
                               .run_step = [this](const Step& step) { return run_step(step); }};
        loop.measure(steps, phase);
        std::ranges::move(scaling_efficiencies(run_.group.measurements, phase, planned_.plan.precision),
                          back_inserter(run_.group.measurements));
        std::vector<Step> all = scale_steps(settings_, steps, hosts_);
        loop.measure(all, phase);
        all.insert(all.begin(), steps.begin(), steps.end());
        // A slow rail or clique is measured again at once, while this phase's settings hold.
        run_.group.retests.clear();
        if (!run_.supervisor.is_stopping()) loop.retest(all);
    }

    std::vector<Measurement> run_step(const Step& step) {
        std::vector<Measurement> results;
        if (is_scale_step(step)) {
            results = run_.supervisor.run(step.jobs);
            name_scale_results(step, results);
            return results;
        }
        for (const Job& job : step.jobs)
            std::ranges::move(binds_nics(step) ? run_with_nics_bound_on_hosts(job) : run_job(job),
                              back_inserter(results));
        return results;
    }

    std::vector<Measurement> run_job(const Job& job) {
        return run_past_failures(
            job, hosts_, [this](const std::vector<Job>& jobs) { return run_.supervisor.run(jobs); },
            [this](const std::vector<std::string>& hosts) { return requests_.ping(hosts); });
    }

    void tune_and_measure(const std::vector<Step>& steps) {
        HostSettings kept;
        for (const std::string& host : hosts_)
            kept[host] = settings_kept(planned_.profile, run_.reports.at(host), settings_.group);
        std::vector<HostTuning> in_force{requests_.apply(kept)};
        run_nic_trials(settings_, planned_, run_, requests_, hosts_, in_force);
        if (std::ranges::any_of(in_force, &HostTuning::took_effect) && !run_.supervisor.is_stopping())
            measure(steps, Phase::tuned);
        for (std::size_t i = in_force.size(); i-- > 0;) requests_.restore(in_force[i]);
        for (const HostTuning& tuning : in_force) {
            for (const auto& [host, changes] : tuning.changes)
                add_new_changes(run_.reports.at(host).tuning, changes);
        }
    }

    // Pairs, then groups. The hosts that are at fault take no further part.
    void run_campaign(std::map<std::string, std::string> leaves) {
        Settings placed = settings_;
        placed.leaves = std::move(leaves);
        Fabric& fabric = run_.group.fabric.emplace(run_rounds(placed, planned_.plan, run_, requests_, hosts_));
        if (run_.group.cabling) name_slow_cables(fabric, *run_.group.cabling);
        for (const FabricFault& fault : fabric.faults) {
            if (!fault.host) continue;
            hosts_.erase(*fault.host);
            std::optional<Fabric>& own = run_.reports.at(*fault.host).fabric;
            if (!own) own = {.transport = fabric.transport};
            own->faults.push_back(fault);
        }
        for (const Step& step : steps_between()) {
            if (step.probe != probes::mpi_allreduce || step.jobs.empty() || run_.supervisor.is_stopping())
                continue;
            run_.progress.begin("campaign groups", step.predicted_seconds());
            compare_groups(
                step.jobs.front(), [&](const std::vector<Job>& jobs) { return run_.supervisor.run(jobs); },
                fabric);
        }
    }

    std::vector<Measurement> run_with_nics_bound_on_hosts(Job job) {
        std::erase_if(job.dpdk_nics, [&](const auto& binding) { return !hosts_.contains(binding.first); });
        HostSettings bindings;
        for (auto& [host, nics] : job.dpdk_nics) {
            const Report& report = run_.reports.at(host);
            nics = pci_addresses(nics, report.inventory);
            bindings[host] =
                dpdk_binding_settings(nics, planned_.selection.tuning, report.run.image.has_value());
        }
        HostTuning bound = requests_.apply(bindings);
        std::vector<Measurement> results;
        for (const auto& [host, binding] : bindings) {
            for (const Measurement& m : skipped_unless_bound(job, bound.changes[host], host))
                results.push_back(m);
        }
        if (results.empty()) results = run_job(job);
        requests_.restore(bound);
        record_as_not_tuning(bound.changes);
        return results;
    }

    void record_as_not_tuning(const HostChanges& made) const {
        for (const auto& [host, changes] : made) {
            for (const Change& change : changes) run_.reports.at(host).tuning.emplace_back(change).kept = false;
        }
    }

    const Settings& settings_;
    const PlannedRun& planned_;
    GroupRun run_;
    HostRequests requests_;
    std::set<std::string> hosts_;  // Those that still take part.
};

}  // namespace

bool any_emulated(const HostReports& reports) {
    return std::ranges::any_of(
        reports, [](const auto& host) { return host.second.node.platform.kind == PlatformKind::emulated; });
}

std::map<std::string, const Inventory*> inventories_of(const HostReports& reports,
                                                       const std::set<std::string>& hosts) {
    std::map<std::string, const Inventory*> inventories;
    for (const std::string& host : hosts) inventories[host] = &reports.at(host).inventory;
    return inventories;
}

std::optional<std::size_t> needed_neighbour_table_size(const Group& group) {
    const std::size_t networks = 1 + split(group.interface, ",").size();
    const std::size_t needed = group.hosts.size() * networks + 128;
    const auto limit = Root().number<std::size_t>(neighbour_limit_file);
    return limit && *limit < needed ? std::optional(2 * needed) : std::nullopt;
}

void measure_between(const Settings& settings, const PlannedRun& planned, const GroupRun& run,
                     const std::set<std::string>& hosts) {
    GroupTests(settings, planned, run, hosts).measure_all();
}

}  // namespace assay::suite
