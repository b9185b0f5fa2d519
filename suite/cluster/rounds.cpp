#include "suite/cluster/rounds.h"

#include <fmt/core.h>

#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "suite/cluster/campaign/campaign.h"
#include "suite/cluster/rail_map.h"

namespace assay::suite {
namespace {

constexpr std::size_t fewest_groups = 3;  // With fewer, a slow group cannot be identified.

// Still without its hosts. MPI only synchronises the pairs, and does so on the hosts' own network.
Job round_job(const Settings& settings, const Plan& plan, const RdmaUse& rdma, bool emulated) {
    Job job = pair_job(plan, rdma.ports.empty() ? Transport::tcp : Transport::rdma, {.emulated = emulated});
    job.rdma = rdma;
    job.rails = rdma.ports.empty() ? split(settings.group.interface, ",") : rdma.ports;
    if (job.rails.empty()) job.rails.emplace_back();
    job.group = settings.group.of({}, static_cast<int>(job.rails.size()));
    job.group.interface.clear();
    return job;
}

std::vector<FabricHost> fabric_hosts(const Settings& settings) {
    std::vector<FabricHost> hosts;
    hosts.reserve(settings.group.hosts.size());
    for (const std::string& host : settings.group.hosts)
        hosts.push_back({host, settings.leaves.contains(host) ? settings.leaves.at(host) : ""});
    return hosts;
}

Pairing pairing_of(const Settings& settings) {
    return enum_named<Pairing>(settings.campaign).value_or(Pairing::rounds);
}

class Rounds {
public:
    Rounds(Job job, std::vector<FabricHost> hosts, Pairing pairing, Supervisor& supervisor,
           HostRequests& requests)
        : job_(std::move(job)),
          hosts_(std::move(hosts)),
          campaign_(hosts_, rail_names(job_), pairing),
          supervisor_(supervisor),
          requests_(requests) {}

    Fabric run(Progress& progress) {
        for (int number = 1; !stopped_; ++number) {
            const Pairs pairs = campaign_.next_round();
            if (pairs.empty()) break;
            progress.begin(fmt::format("{} round {}", job_.probe, number),
                           Step{job_.probe, {job_for(pairs)}}.predicted_seconds());
            run_round(pairs);
        }
        return campaign_.conclude();
    }

private:
    static std::vector<std::string> rail_names(const Job& job) {
        return job.rails.front().empty() ? std::vector<std::string>{"network"} : job.rails;
    }

    Job job_for(const Pairs& pairs) const {
        Job job = job_;
        job.group.hosts.clear();
        for (const auto& [a, b] : pairs)
            job.group.hosts.insert(job.group.hosts.end(), {hosts_[a].name, hosts_[b].name});
        return job;
    }

    // Records the pairs that reported on every rail, and returns the others.
    Pairs attempt(const Pairs& pairs, const std::vector<Job>& jobs) {
        std::multimap<std::string, Measurement> results;
        for (const Measurement& m : supervisor_.run(jobs)) {
            stopped_ = stopped_ || m.cause == Cause::interrupted;
            results.emplace(m.subject, m);
        }
        Pairs unreported;
        for (const auto& [a, b] : pairs) {
            const std::optional<PairTest> test = test_of(a, b, results);
            test ? campaign_.record(*test) : void(unreported.emplace_back(a, b));
        }
        return stopped_ ? Pairs() : unreported;
    }

    std::optional<PairTest> test_of(int a, int b,
                                    const std::multimap<std::string, Measurement>& results) const {
        PairTest test{.a = a, .b = b};
        for (int rail = 0; rail < std::ssize(job_.rails); ++rail) {
            std::vector<double> rates;
            for (const auto& [from, to] : {std::pair{a, b}, {b, a}}) {
                const auto [first, last] =
                    results.equal_range(rail_subject(hosts_[from].name, hosts_[to].name, rail));
                for (auto result = first; result != last; ++result) {
                    const Measurement& m = result->second;
                    rates.push_back(m.value.value_or(0));
                    if (m.cause == Cause::wrong_result) test.corrupt.push_back(rail);
                }
            }
            if (rates.empty()) return std::nullopt;
            test.rates.push_back(rates.size() < 2 ? 0 : std::ranges::min(rates));
        }
        return test;
    }

    // One launch starts all pairs at the same moment. As one bad host can end it, the fallback is a launch per
    // pair.
    void run_round(const Pairs& pairs) {
        Pairs unreported = attempt(pairs, {job_for(pairs)});
        if (unreported.empty()) return;
        std::vector<Job> jobs;
        for (const auto& pair : unreported) jobs.push_back(job_for({pair}));
        unreported = attempt(unreported, jobs);
        if (unreported.empty()) return;
        const std::set<std::string> alive = requests_.ping(job_for(unreported).group.hosts);
        for (const auto& [a, b] : unreported) {
            for (const int host : {a, b}) {
                if (!alive.contains(hosts_[host].name)) campaign_.drop(host);
            }
            if (alive.contains(hosts_[a].name) && alive.contains(hosts_[b].name))
                campaign_.record({.a = a, .b = b});
        }
    }

    Job job_;
    std::vector<FabricHost> hosts_;
    Campaign campaign_;
    Supervisor& supervisor_;
    HostRequests& requests_;
    bool stopped_ = false;
};

std::vector<Job> group_jobs(const Job& collective, const Fabric& fabric) {
    constexpr std::size_t unnamed_size = 8;
    const std::set<std::string> taking_part(collective.group.hosts.begin(), collective.group.hosts.end());
    std::map<std::string, std::vector<std::string>> groups;
    std::size_t unnamed = 0;
    for (const FabricHost& host : fabric.hosts) {
        if (!taking_part.contains(host.name)) continue;
        groups[host.leaf.empty() ? std::to_string(1 + unnamed++ / unnamed_size) : host.leaf].push_back(
            host.name);
    }
    std::vector<Job> jobs;
    for (const auto& [name, hosts] : groups) {
        if (hosts.size() < 2) continue;
        jobs.push_back(collective);
        jobs.back().subject = Subject::of(SubjectKind::group, name);
        jobs.back().group.hosts = hosts;
    }
    return jobs;
}

}  // namespace

Fabric run_rounds(const Settings& settings, const Plan& plan, const GroupRun& run, HostRequests& requests,
                  const std::set<std::string>& hosts) {
    // The rails that most hosts have up. A host that lacks one then shows as carrying nothing on it.
    Selection rails;
    use_rails(map_rails(inventories_of(run.reports, hosts), false, hosts.size() / 2 + 1).use, {}, settings,
              rails);
    std::vector<FabricHost> taking_part = fabric_hosts(settings);
    std::erase_if(taking_part, [&](const FabricHost& host) { return !hosts.contains(host.name); });
    Fabric fabric = Rounds(round_job(settings, plan, rails.verbs, any_emulated(run.reports)), taking_part,
                           pairing_of(settings), run.supervisor, requests)
                        .run(run.progress);
    fabric.transport = rails.has_rdma() ? "rdma" : "tcp";
    return fabric;
}

std::vector<Step> campaign_steps(const Settings& settings, const PlannedRun& planned,
                                 const std::vector<Step>& between) {
    const std::vector<FabricHost> hosts = fabric_hosts(settings);
    Campaign healthy(hosts, {"rail"}, pairing_of(settings));
    int rounds = 0;
    for (Pairs pairs; !(pairs = healthy.next_round()).empty(); ++rounds) {
        for (const auto& [a, b] : pairs) healthy.record({.a = a, .b = b, .rates = {1}});
    }
    Job job = round_job(settings, planned.plan, planned.selection.verbs, planned.resources.emulated);
    job.group.hosts = settings.group.hosts;
    job.subject = counted(static_cast<std::size_t>(rounds), "round");
    std::vector<Step> steps{{job.probe, {job}, {}, rounds}};
    for (const Step& step : between) {
        if (step.probe != probes::mpi_allreduce || step.jobs.empty()) continue;
        std::vector<Job> groups = group_jobs(step.jobs.front(), {.hosts = hosts});
        if (groups.size() >= fewest_groups) steps.push_back({step.probe, std::move(groups)});
    }
    return steps;
}

void compare_groups(const Job& collective, const RunJobs& run, Fabric& fabric) {
    const std::vector<Job> jobs = group_jobs(collective, fabric);
    if (jobs.size() < fewest_groups) return;
    std::map<std::string, double> best;
    const auto peer_median = [&](const Job& job) {
        std::vector<double> rates;
        for (const Job& other : jobs) {
            if (other.group.hosts.size() == job.group.hosts.size()) rates.push_back(best[other.subject]);
        }
        return median(rates);
    };
    std::vector<Job> slow = jobs;
    for (int tries = 0; tries < 2; ++tries) {
        for (const Measurement& m : run(slow)) {
            if (m.cause == Cause::interrupted) return;
            if (m.metric == "bus-bandwidth") best[m.subject] = std::max(best[m.subject], m.value.value_or(0));
            if (m.cause == Cause::wrong_result &&
                std::ranges::count(fabric.faults, m.subject, &FabricFault::subject) == 0) {
                fabric.faults.push_back(
                    {.kind = FaultKind::corrupt,
                     .subject = m.subject,
                     .evidence = "All-reduce gave a wrong result: " + m.reason.value_or("")});
            }
        }
        std::erase_if(slow, [&](const Job& job) { return best[job.subject] > 0.8 * peer_median(job); });
    }
    for (const Job& job : slow) {
        fabric.faults.push_back(
            {.kind = FaultKind::group,
             .subject = job.subject,
             .evidence = fmt::format(
                 "All-reduce among {} to {} reached {} in two tries; groups of the same size reach {}",
                 job.group.hosts.front(), job.group.hosts.back(),
                 scaled(best[job.subject], Unit::bytes_per_second),
                 scaled(peer_median(job), Unit::bytes_per_second))});
    }
}

}  // namespace assay::suite
