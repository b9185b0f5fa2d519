#include "suite/supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <list>

#include "report/record/json.h"
#include "suite/supervisor/remote.h"
#include "suite/supervisor/transcript.h"
#include "tuning/host/clock.h"

namespace assay {
namespace {

// From SIGTERM to SIGKILL, and from there to giving up.
constexpr double patience = 2;

// A job's own folder on the shared file system. Its name is new, so all that it holds is ours.
fs::path workspace_of(const Job& job, const fs::path& folder) {
    if (job.shared_path.empty()) return {};
    return fs::path(job.shared_path) / fmt::format(".{}-{}", folder.filename().string(), getpid());
}

// The user's own command starts here, and reaches the hosts in its own way.
bool is_remote(const Job& job) { return !job.group.hosts.empty() && job.own_job.command.empty(); }

Command command_for(Job job, const fs::path& folder) {
    if (is_remote(job)) return group_command(job, folder / "channel");
    job.channel = folder / "channel";
    job.shared_path = workspace_of(job, folder);
    job.started = now();
    create_file(folder / "job.json", to_json(job));
    Command command{.arguments = {worker_program(job.worker), folder / "job.json"}, .isolate = true};
    // An outer MPI or Slurm job's variables would make our ranks try to join it. The user's own command may.
    if (job.own_job.command.empty()) {
        command.hidden_variables = {"OMPI_", "PMIX_", "PMI_",       "PRTE_", "SLURM_",
                                    "PBS_",  "LSB_",  "BENCHMARK_", "FIO_"};
    }
    return command;
}

class RunningJob {
public:
    explicit RunningJob(const Job& job)
        : job_(job),
          transcript_(job),
          roll_(is_remote(job) ? job.group.hosts : std::vector<std::string>()),
          channel_(open_channel(folder_.path() / "channel")),
          process_(command_for(job, folder_.path())),
          next_deadline_(now() + job.deadline) {}

    void watch(std::vector<pollfd>& descriptors) const {
        process_.watch(descriptors);
        descriptors.push_back({channel_.get(), POLLIN, 0});
    }
    double next_deadline() const { return next_deadline_; }
    const Job& job() const { return job_; }

    // Returns whether it is over.
    bool advance(bool interrupted) {
        ending_.exit = process_.exit();
        transcript_.add(read_available(channel_));
        std::string& output = ending_.last_output;
        output += roll_.add(process_.read_output(), now());
        output.erase(0, output.size() - std::min<std::size_t>(output.size(), 4096));
        // Who is missing is noted before our own signals make everybody so.
        const bool failed = ending_.exit ? !ending_.exit->ok() : now() >= next_deadline_;
        if (signals_sent_ == 0) ending_.lost_peer = roll_.casualty(now(), failed, output);
        if (ending_.exit) return true;

        const bool has_lost_peer = ending_.lost_peer && !roll_.awaits_complaints(now());
        const bool must_stop = signals_sent_ == 0 && (interrupted || transcript_.is_garbled() || has_lost_peer);
        if (!must_stop && now() < next_deadline_) return false;
        if (signals_sent_ == 2) return true;
        if (signals_sent_ == 0) {
            ending_.interrupted = interrupted;
            ending_.timed_out = !must_stop;
        }
        process_.signal(signals_sent_++ == 0 ? SIGTERM : SIGKILL);
        next_deadline_ = now() + patience;
        return false;
    }
    const MaybeText& report() const { return transcript_.report(); }
    std::set<std::string> hung_disks() const {
        std::set<std::string> disks;
        if (!ending_.timed_out) return disks;
        for (const DiskTarget& disk : job_.disks) disks.insert(disk.subject);
        return disks;
    }
    std::vector<Measurement> close() {
        process_.signal(SIGKILL);
        // In a child, which can be abandoned if the server is gone.
        if (!job_.shared_path.empty())
            run_command({{"rm", "-rf", "--", workspace_of(job_, folder_.path())}}, 60);
        return transcript_.close(ending_);
    }

private:
    Job job_;
    Transcript transcript_;
    RollCall roll_;
    TempFolder folder_;
    Descriptor channel_;
    Process process_;
    double next_deadline_;
    int signals_sent_ = 0;
    Ending ending_;
};

void add_for_each_metric(std::vector<Measurement>& results, const Job& job, const Measurement& failure) {
    for (const std::string& metric : job.metrics) results.emplace_back(failure).metric = metric;
}

}  // namespace

Descriptor open_channel(const fs::path& path) {
    mkfifo(path.c_str(), 0600);
    Descriptor channel = open_file(path, O_RDWR | O_NONBLOCK);
    if (!channel) throw std::system_error(last_error(), path);
    fcntl(channel.get(), F_SETPIPE_SZ, 1 << 20);
    return channel;
}

fs::path worker_program(const std::string& worker) { return libexec_folder() / ("assay-worker-" + worker); }

Supervisor::Supervisor(Interrupts& interrupts, std::function<void()> tick)
    : interrupts_(interrupts), tick_(std::move(tick)) {}

std::optional<Measurement> Supervisor::obstacle(const Job& job) const {
    if (interrupts_.requested() && !job.undoes())
        return missing_figure(job, "", Outcome::skipped, Cause::interrupted, "the run was stopped");
    const fs::path program = worker_program(job.worker);
    if (is_remote(job) && !find_mpirun()) {
        return missing_figure(job, "", Outcome::skipped, Cause::library_missing,
                              "Open MPI's mpirun is not installed");
    }
    if (!job.is_the_hosts() && access(program.c_str(), X_OK) != 0) {
        return missing_figure(job, "", Outcome::skipped, Cause::not_built,
                              program.string() + " is not installed");
    }
    for (const DiskTarget& disk : job.disks) {
        if (!hung_disks_.contains(disk.subject)) continue;
        return missing_figure(
            job, "", Outcome::skipped, Cause::internal,
            fmt::format("disk {} hung in an earlier probe, so it is left alone", disk.subject));
    }
    return std::nullopt;
}

std::vector<Measurement> Supervisor::run(const std::vector<Job>& jobs) {
    std::vector<Measurement> results;
    std::list<RunningJob> running;
    for (const Job& job : gpus_.begin(jobs, results)) {
        std::optional<Measurement> failure = obstacle(job);
        try {
            if (!failure) running.emplace_back(job);
        } catch (const std::runtime_error& error) {
            failure = missing_figure(job, "", Outcome::skipped, Cause::resources,
                                     fmt::format("the worker cannot start: {}", error.what()));
        }
        if (failure) add_for_each_metric(results, job, *failure);
    }

    const double start = now();
    const bool silent = std::ranges::any_of(jobs, &Job::silent);
    while (!running.empty()) {
        std::vector<pollfd> descriptors{{interrupts_.descriptor(), POLLIN, 0}};
        double wake = now() + (silent ? 3600 : 1);
        for (const RunningJob& job : running) {
            job.watch(descriptors);
            wake = std::min(wake, job.next_deadline());
        }
        wait_for(descriptors, wake - now());
        const bool interrupted = interrupts_.requested();
        running.remove_if([&](RunningJob& job) {
            if (!job.advance(interrupted && !job.job().undoes())) return false;
            hung_disks_.merge(job.hung_disks());
            if (job.report()) reports_[job.job().subject] = *job.report();
            for (Measurement& m : job.close()) results.push_back(std::move(m));
            return true;
        });
        if (!silent) tick_();
    }
    gpus_.end(results);
    busy_seconds_ += now() - start;
    return results;
}

}  // namespace assay
