#include "suite/cluster/nic_trials.h"

#include "suite/run/measure_loop.h"
#include "tuning/profiles/trial.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_hosts_tried = 8;

// Without --interface, the only link that carries traffic is the run's own, and only the sockets can be tuned.
std::vector<Candidate> candidates_for(const Settings& settings, const PlannedRun& planned) {
    std::vector<Candidate> candidates = planned.network_trials;
    std::erase_if(candidates, [&](const Candidate& candidate) {
        return settings.group.interface.empty() &&
               std::ranges::count(candidate.settings, "socket-buffers", &Setting::knob) == 0;
    });
    return candidates;
}

// Neighbours in the list make pairs, which all run at once on every network.
Job scoring_job(const Settings& settings, const Plan& plan, bool emulated, std::vector<std::string> hosts) {
    Job job = network_trial_job(plan, {.emulated = emulated});
    hosts.resize(std::min(hosts.size() / 2 * 2, most_hosts_tried));
    job.rails =
        settings.group.interface.empty() ? std::vector<std::string>(1) : split(settings.group.interface, ",");
    job.group = settings.group.of(std::move(hosts), static_cast<int>(job.rails.size()));
    job.group.interface.clear();
    return job;
}

HostSettings on_hosts(const std::vector<std::string>& hosts, const Candidate& candidate, const Group& group) {
    std::vector<Setting> settings = candidate.settings;
    for (Setting& setting : settings) setting.value += "@" + group.interface;
    HostSettings each;
    for (const std::string& host : hosts) each[host] = settings;
    return each;
}

}  // namespace

std::vector<Step> nic_trial_steps(const Settings& settings, const PlannedRun& planned) {
    const Job job = scoring_job(settings, planned.plan, planned.resources.emulated, settings.group.hosts);
    std::vector<Step> steps;
    for (const Candidate& candidate : candidates_for(settings, planned)) {
        Step& step = steps.emplace_back(Step{job.probe, {job}, {}, 2 * planned.plan.trial_pairs});
        step.jobs.front().subject = candidate.name;
    }
    return steps;
}

void run_nic_trials(const Settings& settings, const PlannedRun& planned, const GroupRun& run,
                    HostRequests& requests, const std::set<std::string>& hosts,
                    std::vector<HostTuning>& in_force) {
    std::vector<std::string> all;
    std::ranges::copy_if(settings.group.hosts, back_inserter(all),
                         [&](const auto& host) { return hosts.contains(host); });
    if (all.size() < 2) return;
    const Job job = scoring_job(settings, planned.plan, any_emulated(run.reports), all);
    const std::vector<std::string> others(all.begin() + std::ssize(job.group.hosts), all.end());

    for (const Candidate& candidate : candidates_for(settings, planned)) {
        if (run.supervisor.is_stopping()) return;
        run.progress.begin("trying " + candidate.name,
                           Step{job.probe, {job}, {}, 2 * planned.plan.trial_pairs}.predicted_seconds());
        std::vector<HostTuning> made(1);
        const auto apply = [&] {
            made[0] = requests.apply(on_hosts(job.group.hosts, candidate, settings.group));
            return made[0].took_effect();
        };
        const Trial trial = run_trial({apply, [&] { requests.restore(made[0]); },
                                       [&] { return scores_of(run.supervisor.run({job}), run.group); }},
                                      candidate, planned.plan.trial_pairs);
        run.group.trials.push_back(trial);
        if (trial.kept) made.push_back(requests.apply(on_hosts(others, candidate, settings.group)));
        for (HostTuning& tuning : made) {
            for (auto& [host, changes] : tuning.changes) {
                Report& report = run.reports.at(host);
                report.trials.push_back(trial);
                for (Change& change : changes) {
                    change.trial = trial.name;
                    change.kept = trial.kept;
                    if (!trial.kept) report.tuning.push_back(change);
                }
            }
            if (trial.kept) in_force.push_back(std::move(tuning));
        }
    }
}

}  // namespace assay::suite
