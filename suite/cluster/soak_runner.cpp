#include "suite/cluster/soak_runner.h"

#include <fmt/chrono.h>

#include <random>

#include "report/base/clock.h"
#include "suite/cluster/group_tests.h"
#include "suite/cluster/host_requests.h"
#include "suite/cluster/rail_map.h"

namespace assay::suite {
namespace {

// Then waiting for the planned end would only waste the burn-in's time.
constexpr int most_idle_rounds = 3;

// The rails that most hosts have up. A host that lacks one then shows as having no link on it.
Selection soak_rails(const Settings& settings, const HostReports& reports, const std::set<std::string>& hosts) {
    const auto inventories = inventories_of(reports, hosts);
    const std::size_t most = hosts.size() / 2 + 1;
    Selection rails;
    use_rails(map_rails(inventories, false, most).use, map_rails(inventories, true, most).use, settings, rails);
    return rails;
}

Job soak_pairs_job(const Settings& settings, const Selection& rails) {
    Job job{.probe = rails.has_rdma() ? probes::soak_rdma.name : probes::soak_tcp.name};
    job.rdma = rails.verbs;
    job.rails = rails.has_rdma() ? rails.verbs.ports : split(settings.group.interface, ",");
    if (job.rails.empty()) job.rails.emplace_back();
    return job;
}

Soak blank_soak(const Settings& settings, const Plan& plan, const Job& pairs,
                const std::set<std::string>& hosts) {
    Soak soak{.started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
              .planned_seconds = plan.burn_seconds,
              .alone = settings.soak_only,
              .transport = pairs.probe == probes::soak_rdma ? "rdma" : "tcp",
              .rate_limit = plan.options.soak_rate,
              .hosts = {hosts.begin(), hosts.end()}};
    for (const std::string& rail : pairs.rails) soak.rails.push_back({rail.empty() ? "network" : rail});
    return soak;
}

}  // namespace

SoakRunner::SoakRunner(const Settings& settings, const PlannedRun& planned, const HostReports& reports,
                       const std::set<std::string>& hosts, Interrupts& interrupts)
    : plan_(planned.plan),
      group_(settings.group),
      emulated_(any_emulated(reports)),
      pairs_(soak_pairs_job(settings, soak_rails(settings, reports, hosts))),
      all_reduce_{.probe = probes::soak_allreduce.name, .rdma = soak_rails(settings, reports, hosts).fabric()},
      start_(now()),
      watchers_(interrupts, [] {}),
      rounds_(interrupts, [] {}),
      log_(blank_soak(settings, plan_, pairs_, hosts), settings.leaves),
      hosts_(hosts) {
    group_.hosts = {hosts.begin(), hosts.end()};
    watch_thread_ = std::jthread([this] { guarded(&SoakRunner::watch); });
    round_thread_ = std::jthread([this] {
        guarded(&SoakRunner::run_rounds);
        watchers_.stop();
        const std::scoped_lock lock(mutex_);
        ended_ = now() - start_;
        over_ = true;
    });
}

SoakRunner::~SoakRunner() { rounds_.stop(); }

void SoakRunner::guarded(void (SoakRunner::*work)()) {
    try {
        (this->*work)();
    } catch (const std::exception& error) {
        rounds_.stop();
        const std::scoped_lock lock(mutex_);
        fault_ = error.what();
    }
}

void SoakRunner::watch() {
    std::vector<HostRequest> requests;
    for (const std::string& host : group_.hosts) {
        const bool rdma = pairs_.probe == probes::soak_rdma;
        const WatchRequest request{rdma ? pairs_.rdma.ports_of(host) : pairs_.rails, rdma,
                                   group_.hosts.at(host == group_.hosts.front() ? 1 : 0)};
        requests.push_back(request_to(host, group_, probes::group_links, plan_.burn_seconds + 3600, request));
    }
    watchers_.ask(requests, group_, [this](const std::string& host, HostMessage message) {
        if (std::holds_alternative<Done>(message) && !watchers_.is_stopping())
            drop(host, "it stopped answering");
        const std::scoped_lock lock(mutex_);
        if (const auto* reading = std::get_if<LinkReading>(&message)) log_.hear(host, *reading, now() - start_);
    });
}

void SoakRunner::drop(const std::string& host, const std::string& why) {
    const std::scoped_lock lock(mutex_);
    if (!ended_ && hosts_.erase(host) > 0) log_.drop(host, why);
}

// Returns the hosts that are left, once each of them has been heard since then. The watchers' supervisor ends
// the watch of a host that stays silent, so the limit here is only for one that never starts.
std::vector<std::string> SoakRunner::await_hosts(double since) {
    const double limit = since + (90 + 0.5 * static_cast<double>(group_.hosts.size())) * (emulated_ ? 8 : 1);
    for (;; sleep_seconds(0.2)) {
        std::vector<std::string> heard, silent;
        {
            const std::scoped_lock lock(mutex_);
            for (const std::string& host : hosts_)
                (log_.last_heard(host) >= since ? heard : silent).push_back(host);
        }
        if (silent.empty() || rounds_.is_stopping()) return heard;
        if (now() - start_ < limit) continue;
        for (const std::string& host : silent) drop(host, "it did not answer");
    }
}

std::vector<Job> SoakRunner::round_among(const std::vector<std::string>& hosts, double seconds) const {
    std::vector<Job> jobs;
    for (const Job* load : {&pairs_, &all_reduce_}) {
        Job& job =
            jobs.emplace_back(soak_job(probe_named(load->probe), seconds, plan_, {.emulated = emulated_}));
        job.rails = load->rails;
        job.rdma = load->rdma;
        job.group = group_.of(hosts, std::max(1, static_cast<int>(load->rails.size())));
    }
    // An all-reduce would wait for a lost link until its deadline, and so delay the pairs' next round.
    std::vector<std::string>& reducing = jobs.back().group.hosts;
    const std::scoped_lock lock(mutex_);
    std::erase_if(reducing, [&](const std::string& host) { return log_.has_link_down(host); });
    if (reducing.size() < 2) jobs.pop_back();
    return jobs;
}

void SoakRunner::run_rounds() {
    const double round_seconds = std::clamp(plan_.burn_seconds / 3, 30.0, 120.0);
    std::mt19937 random(std::random_device{}());
    std::vector<std::string> hosts = await_hosts(0);
    for (int idle = 0; hosts.size() >= 2 && idle < most_idle_rounds && !rounds_.is_stopping();) {
        // A round has time for only some of the pairs of a large group.
        std::ranges::shuffle(hosts, random);
        const double started = now() - start_;
        const double left = std::max(plan_.burn_seconds - started, plan_.burn_seconds / 100);
        const std::vector<Measurement> results =
            rounds_.run(round_among(hosts, left < 1.5 * round_seconds ? left : round_seconds));
        const double ended = now() - start_;
        // Readings that were already on their way do not show that a host is still alive.
        hosts = await_hosts(std::ranges::all_of(results, &Measurement::measured) ? 0 : ended + 1);

        const std::scoped_lock lock(mutex_);
        idle = log_.add_round(results, started, ended) ? 0 : idle + 1;
        has_news_ = true;
        finished_ = ended >= plan_.burn_seconds && !rounds_.is_stopping();
        if (finished_) return;
    }
}

double SoakRunner::seconds() const {
    const std::scoped_lock lock(mutex_);
    return ended_.value_or(now() - start_);
}

Soak SoakRunner::record() const {
    const double until = seconds();
    const std::scoped_lock lock(mutex_);
    Soak soak = log_.record(until);
    soak.finished = finished_;
    return soak;
}

MaybeText SoakRunner::fault() const {
    const std::scoped_lock lock(mutex_);
    return fault_;
}

}  // namespace assay::suite
