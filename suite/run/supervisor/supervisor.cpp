#include "suite/run/supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <list>
#include <span>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/catalog/probe.h"
#include "suite/run/supervisor/disturbance.h"
#include "suite/run/supervisor/heartbeats.h"
#include "suite/run/supervisor/mpi_choice.h"
#include "suite/run/supervisor/mpirun.h"
#include "suite/run/supervisor/transcript.h"
#include "suite/run/supervisor/worker_start.h"

namespace assay::suite {
namespace {

// From SIGTERM to SIGKILL, and from there to giving up. mpirun takes two seconds to end its ranks.
constexpr double kill_timeout = 2;
constexpr double mpirun_kill_timeout = 6;
// For a host to end its workers, restore its settings and read its health.
constexpr double time_for_a_host_to_stop = 180;

// The hosts and ranks of all the jobs that run at once. Starting them, connecting them and hearing from them
// all take longer as they grow.
struct Scale {
    double hosts = 0;
    double ranks = 0;

    explicit Scale(const std::vector<Job>& jobs) {
        for (const Job& job : jobs) {
            const auto count = static_cast<double>(job.is_remote() ? job.group.hosts.size() : 0);
            hosts += count;
            ranks += count * job.group.ranks_per_host;
        }
    }
    double extra_seconds() const { return 0.5 * hosts + 0.005 * ranks; }
    double longest_silence() const { return 15 + 0.2 * hosts; }
    // Heartbeats are read in batches, so that the work per second does not grow with the square of the host
    // count.
    double pause() const { return std::min(0.05, 0.0001 * hosts); }
};

// A job's own folder on the shared file system. Its name is new, so all that it holds is ours.
fs::path workspace_of(const Job& job, const fs::path& folder) {
    if (job.shared_path.empty()) return {};
    return fs::path(job.shared_path) / fmt::format(".{}-{}", folder.filename().string(), getpid());
}

Descriptor open_fifo(const fs::path& path) {
    mkfifo(path.c_str(), 0600);
    Descriptor fifo = open_file(path, O_RDWR | O_NONBLOCK);
    if (!fifo) throw std::system_error(last_error(), path);
    return fifo;
}

bool stops_on_request(const std::optional<HostRequest>& request) {
    return request && request->runs_until_stopped();
}

Command command_for(Job job, const std::optional<HostRequest>& request, const fs::path& folder) {
    if (job.is_remote()) {
        Command command = group_command(job, folder, request);
        command.output_file = folder / "channel";
        if (stops_on_request(request)) command.input_file = folder / "input";
        return command;
    }
    job.channel = folder / "channel";
    job.shared_path = workspace_of(job, folder);
    const WorkerStart start = worker_start(job, StartedBy::supervisor);
    job.started = now();
    create_file(folder / "job.json", to_json(job));
    Command command{.arguments = start.words, .isolate = true, .variables = start.variables};
    command.arguments.push_back(folder / "job.json");
    command.variables[run_variable] = run_token();
    // An outer MPI or Slurm job's variables would make our ranks try to join it. The user's own command may.
    if (job.user_job.command.empty()) {
        command.hidden_variables = {"OMPI_", "PMIX_", "PMI_",       "PRTE_", "SLURM_",
                                    "PBS_",  "LSB_",  "BENCHMARK_", "FIO_"};
    }
    // The user's command must not get a BMC's login.
    command.hidden_variables.emplace_back("ASSAY_BMC_");
    return command;
}

Job with_time_for(Job job, const Scale& scale) {
    if (job.is_remote()) job.deadline += scale.extra_seconds();
    return job;
}

class RunningJob {
public:
    // The kernel limits a user's total pipe memory, so jobs get large pipes only when few of them run.
    RunningJob(const Job& job, const std::optional<HostRequest>& request, const Scale& scale, bool among_few)
        : job_(with_time_for(job, scale)),
          time_to_stop_(time_for_a_host_to_stop + scale.extra_seconds()),
          transcript_(job_, request ? Speaker::host : Speaker::worker),
          heartbeats_(job.is_remote() ? job.group.hosts : std::vector<std::string>(), scale.longest_silence()),
          channel_((among_few ? open_channel : open_fifo)(folder_.path() / "channel")),
          input_(stops_on_request(request) ? open_fifo(folder_.path() / "input") : Descriptor()),
          process_(command_for(job_, request, folder_.path())),
          next_deadline_(now() + job_.deadline) {}

    void watch(std::vector<pollfd>& descriptors) {
        first_watched_ = descriptors.size();
        process_.watch(descriptors);
        descriptors.push_back({channel_.get(), POLLIN, 0});
        watched_ = descriptors.size() - first_watched_;
    }
    // Whether `advance` has anything to do, once the descriptors have been polled.
    bool is_due(const std::vector<pollfd>& descriptors, bool interrupted) const {
        const auto has_event = [](const pollfd& entry) { return entry.revents != 0 || entry.fd < 0; };
        return std::ranges::any_of(std::span(descriptors).subspan(first_watched_, watched_), has_event) ||
               now() >= std::min(next_deadline_, last_advance_ + 1) || interrupted != saw_interrupt_;
    }
    double next_deadline() const { return next_deadline_; }
    const Job& job() const { return job_; }

    // Returns whether it is over.
    bool advance(bool interrupted) {
        last_advance_ = now();
        if (interrupted && !std::exchange(saw_interrupt_, true) && input_) ask_to_stop();
        ending_.exit = process_.exit();
        transcript_.add(read_available(channel_));
        std::string& output = ending_.last_output;
        output += heartbeats_.add(process_.read_output(), now());
        output.erase(0, output.size() - std::min<std::size_t>(output.size(), 4096));
        // Record the lost hosts before sending any signal, because after that every host looks lost.
        const bool failed = ending_.exit ? !ending_.exit->ok() : now() >= next_deadline_;
        if (signals_sent_ == 0) ending_.lost_peer = heartbeats_.describe_lost_hosts(now(), failed, output);
        if (ending_.exit) return true;

        // A request that has reached a host is left to finish: it may be half way through changing a setting.
        const bool is_stopped = interrupted && job_.has_worker();
        const bool has_lost_peer = ending_.lost_peer && !heartbeats_.awaits_failure_reports(now());
        const bool must_stop =
            signals_sent_ == 0 && (is_stopped || transcript_.is_malformed() || has_lost_peer);
        if (!must_stop && now() < next_deadline_) return false;
        if (signals_sent_ == 2) return true;
        if (signals_sent_ == 0) {
            ending_.interrupted = ending_.interrupted || is_stopped;
            ending_.timed_out = !must_stop;
        }
        process_.signal(signals_sent_++ == 0 ? SIGTERM : SIGKILL);
        next_deadline_ = now() + (job_.is_remote() ? mpirun_kill_timeout : kill_timeout);
        return false;
    }
    std::vector<HostMessage> take_host_messages() { return transcript_.take_host_messages(); }
    bool timed_out() const { return ending_.timed_out; }
    std::set<std::string> hung_disks() const {
        std::set<std::string> disks;
        if (!ending_.timed_out) return disks;
        for (const DiskTarget& disk : job_.disks) disks.insert(disk.subject);
        return disks;
    }
    std::vector<Measurement> close() {
        if (job_.is_remote() && ending_.exit && ending_.exit->ok()) process_.forget_descendants();
        process_.signal(SIGKILL);
        // In a child, which can be abandoned if the server is gone.
        if (!job_.shared_path.empty())
            run_command({{"rm", "-rf", "--", workspace_of(job_, folder_.path())}}, 60);
        const MaybeText killed = job_.is_remote() ? killed_rank_in(ending_.last_output) : std::nullopt;
        if (killed && !ending_.timed_out && !contains(ending_.lost_peer.value_or(""), *killed))
            ending_.lost_peer = *killed + (ending_.lost_peer ? "; " + *ending_.lost_peer : "");
        std::vector<Measurement> results = transcript_.close(ending_);
        for (Measurement& m : results) Disturbance{heartbeats_.disturbance()}.mark(m);
        return results;
    }

private:
    void ask_to_stop() {
        std::ignore = write_all(input_.get(), "stop\n");
        ending_.interrupted = true;
        next_deadline_ = std::min(next_deadline_, now() + time_to_stop_);
    }

    Job job_;
    double time_to_stop_;
    Transcript transcript_;
    Heartbeats heartbeats_;
    TempFolder folder_;
    Descriptor channel_, input_;
    Process process_;
    double next_deadline_;
    double last_advance_ = 0;
    std::size_t first_watched_ = 0, watched_ = 0;
    int signals_sent_ = 0;
    bool saw_interrupt_ = false;
    Ending ending_;
};

void add_for_each_metric(std::vector<Measurement>& results, const Job& job, const Measurement& failure) {
    for (const std::string& metric : job.metrics) results.emplace_back(failure).metric = metric;
}

// Waits for a worker's output, a deadline or an interrupt, and returns the descriptors as poll left them.
std::vector<pollfd> wait_for_any(std::list<RunningJob>& running, const Interrupts& interrupts, double seconds) {
    std::vector<pollfd> descriptors{{interrupts.descriptor(), POLLIN, 0}};
    double wake = now() + seconds;
    for (RunningJob& job : running) {
        job.watch(descriptors);
        wake = std::min(wake, job.next_deadline());
    }
    wait_for(descriptors, wake - now());
    return descriptors;
}

std::optional<HostRequest> request_for(const Job& job, const std::vector<HostRequest>& requests) {
    const auto found = std::ranges::find(requests, job.subject, &HostRequest::host);
    return found == requests.end() ? std::nullopt : std::optional(*found);
}

void forward_messages(RunningJob& job, const Supervisor::HostListener& listener) {
    for (HostMessage& message : job.take_host_messages()) listener(job.job().subject, std::move(message));
}

// Each host of a group job watches itself, and an emulated machine's speed means nothing.
bool needs_disturbance_watch(const std::vector<Job>& jobs) {
    return !jobs.empty() && !jobs.front().is_remote() && !jobs.front().resources.emulated;
}

// Returns whether the job is over. The listener gets its messages, and then its end.
bool advance_to_end(RunningJob& job, bool interrupted, const Supervisor::HostListener& listener) {
    const bool is_over = job.advance(interrupted);
    forward_messages(job, listener);
    if (is_over && listener) listener(job.job().subject, Done{});
    return is_over;
}

bool has_hung_in_xla(const RunningJob& job) { return job.timed_out() && uses_xla(job.job().probe); }

}  // namespace

Descriptor open_channel(const fs::path& path) {
    Descriptor channel = open_fifo(path);
    fcntl(channel.get(), F_SETPIPE_SZ, 1 << 20);
    return channel;
}

Supervisor::Supervisor(Interrupts& interrupts, std::function<void()> tick)
    : interrupts_(interrupts), tick_(std::move(tick)) {}

std::optional<Measurement> Supervisor::obstacle(const Job& job,
                                                const std::optional<HostRequest>& request) const {
    if (is_stopping() && !(request && request->is_sent_after_stop()))
        return missing_result(job, "", Outcome::skipped, Cause::interrupted, "the run was stopped");
    if (job.is_remote() && !chosen_mpi().mpirun) {
        return missing_result(job, "", Outcome::skipped, Cause::library_missing,
                              "Open MPI's mpirun is not installed");
    }
    const WorkerStart start = request ? WorkerStart() : worker_start(job, StartedBy::supervisor);
    if (!request && access(start.program.c_str(), X_OK) != 0) {
        return missing_result(job, "", Outcome::skipped, Cause::not_built,
                              start.program.string() + " is not installed");
    }
    if (!job.is_remote() && start.words.empty())
        return missing_result(job, "", Outcome::skipped, Cause::library_missing, missing_python(job.options));
    if (has_xla_hung_ && uses_xla(job.probe))
        return missing_result(job, "", Outcome::skipped, Cause::internal,
                              "JAX hung in an earlier probe, so it is not started again");
    for (const DiskTarget& disk : job.disks) {
        if (!hung_disks_.contains(disk.subject)) continue;
        return missing_result(
            job, "", Outcome::skipped, Cause::internal,
            fmt::format("disk {} hung in an earlier probe, so it is not used again", disk.subject));
    }
    return std::nullopt;
}

std::vector<Measurement> Supervisor::run(const std::vector<Job>& jobs) { return supervise(jobs, {}, {}); }

std::vector<Measurement> Supervisor::ask(const std::vector<HostRequest>& requests, const Group& group,
                                         const HostListener& listener) {
    std::vector<Job> jobs;
    jobs.reserve(requests.size());
    for (const HostRequest& request : requests) {
        jobs.push_back({.probe = request.probe,
                        .subject = request.host,
                        .metrics = probe_named(request.probe).metric_names(),
                        .deadline = request.deadline,
                        .group = group.of({request.host})});
    }
    return supervise(jobs, requests, listener);
}

std::vector<Measurement> Supervisor::supervise(const std::vector<Job>& jobs,
                                               const std::vector<HostRequest>& requests,
                                               const HostListener& listener) {
    const Scale scale(jobs);
    std::vector<Measurement> results;
    std::list<RunningJob> running;
    std::optional<DisturbanceWatch> neighbours;
    if (needs_disturbance_watch(jobs))
        neighbours.emplace(Root(), own_cpus(), !jobs.front().user_job.command.empty());
    const double launched = now();
    for (const Job& job : gpus_.begin(jobs, results)) {
        const std::optional<HostRequest> request = request_for(job, requests);
        // A neighbour table forgets an entry only after five seconds, and by default holds 1,024.
        if (job.is_remote() && !running.empty()) sleep_seconds(0.006);
        std::optional<Measurement> failure = obstacle(job, request);
        try {
            if (!failure) running.emplace_back(job, request, scale, jobs.size() <= 16);
        } catch (const std::runtime_error& error) {
            failure = missing_result(job, "", Outcome::skipped, Cause::resources,
                                     fmt::format("the worker cannot start: {}", error.what()));
        }
        if (failure) add_for_each_metric(results, job, *failure);
        if (failure && listener) listener(job.subject, Done{});
    }

    const double start = now();
    const bool silent = std::ranges::any_of(jobs, &Job::silent);
    while (!running.empty()) {
        sleep_seconds(scale.pause());
        const auto descriptors = wait_for_any(running, interrupts_, silent ? 3600 : 1);
        const bool interrupted = is_stopping();
        running.remove_if([&](RunningJob& job) {
            if (!job.is_due(descriptors, interrupted) || !advance_to_end(job, interrupted, listener))
                return false;
            hung_disks_.merge(job.hung_disks());
            has_xla_hung_ |= has_hung_in_xla(job);
            for (Measurement& m : job.close()) results.push_back(std::move(m));
            return true;
        });
        if (silent) continue;
        tick_();
        if (neighbours) neighbours->sample();
    }
    const Disturbance disturbance = neighbours ? neighbours->finish(now() - launched) : Disturbance();
    for (Measurement& m : results) disturbance.mark(m);
    gpus_.end(results);
    busy_seconds_ += now() - start;
    return results;
}

}  // namespace assay::suite
