#include "suite/cluster/recovery.h"

namespace assay::suite {
namespace {

void keep_hosts(Job& job, const std::set<std::string>& hosts) {
    std::erase_if(job.group.hosts, [&](const std::string& host) { return !hosts.contains(host); });
}

std::vector<Measurement> failure_of(Job job, const std::string& subject, const std::string& reason) {
    job.subject = subject;
    std::vector<Measurement> records;
    records.reserve(job.metrics.size());
    for (const std::string& metric : job.metrics)
        records.push_back(missing_result(job, metric, Outcome::failed, Cause::peer_lost, reason));
    return records;
}

// A probe that was refused, or that found a wrong result, has still ended normally.
bool ended_the_job(const Measurement& m) {
    return m.subject == whole_node &&
           (m.cause == Cause::peer_lost || m.cause == Cause::internal || m.cause == Cause::protocol);
}

void run_missing_pairs(Job job, const RunJobs& run, std::vector<Measurement>& results) {
    std::set<std::string> measured;
    for (const Measurement& m : results) measured.insert(Subject(m.subject).without_port());
    const std::vector<std::string> ring = std::exchange(job.group.hosts, {});
    const RdmaUse rails = std::exchange(job.rdma, job.rdma.on(""));
    const int rounds = ring_rounds(static_cast<int>(ring.size()));
    job.seconds /= rounds;
    for (int round = 0; round < rounds; ++round) {
        std::vector<Job> jobs;
        for (const auto& [first, second] : ring_pairs(static_cast<int>(ring.size()), round)) {
            const std::string& a = ring[first];
            const std::string& b = ring[second];
            if (measured.contains(Subject::pair(a, b)) || measured.contains(Subject::pair(b, a))) continue;
            Job& pair = jobs.emplace_back(job);
            pair.subject = Subject::pair(a, b);
            pair.group.hosts = {a, b};
            pair.rdma.other_hosts = {{a, rails.ports_of(a)}, {b, rails.ports_of(b)}};
        }
        std::ranges::move(run(jobs), back_inserter(results));
    }
}

}  // namespace

std::vector<Measurement> run_past_failures(Job job, std::set<std::string>& hosts, const RunJobs& run,
                                           const FindAlive& find_alive) {
    // The user's command was filled in for these hosts, and its result is priced for them.
    if (!job.user_job.command.empty()) {
        const auto lost =
            std::ranges::find_if(job.group.hosts, [&](const auto& host) { return !hosts.contains(host); });
        return lost == job.group.hosts.end() ? run({job})
                                             : failure_of(job, whole_node, *lost + " stopped answering");
    }
    keep_hosts(job, hosts);
    if (job.group.hosts.size() < 2) return failure_of(job, whole_node, "fewer than two hosts answered");
    std::vector<Measurement> results = run({job});
    if (!job.is_remote() || std::ranges::none_of(results, ended_the_job)) return results;

    const std::size_t at_first = job.group.hosts.size();
    const std::set<std::string> alive = find_alive(job.group.hosts);
    for (const std::string& host : job.group.hosts) {
        if (alive.contains(host)) continue;
        hosts.erase(host);
        std::ranges::move(failure_of(job, host, "it stopped answering and was left out of the remaining tests"),
                          back_inserter(results));
    }
    keep_hosts(job, hosts);
    const bool can_do_better = job.group.hosts.size() < at_first || (job.in_pairs && at_first > 2);
    if (job.group.hosts.size() < 2 || !can_do_better) return results;

    // The failure stays in the group's report, but does not count against every host.
    if (!job.in_pairs) std::erase_if(results, [](const Measurement& m) { return m.measured(); });
    for (Measurement& m : results) {
        if (ended_the_job(m)) m.subject = "group";
    }
    if (job.in_pairs) {
        run_missing_pairs(job, run, results);
    } else {
        std::ranges::move(run({job}), back_inserter(results));
    }
    return results;
}

}  // namespace assay::suite
