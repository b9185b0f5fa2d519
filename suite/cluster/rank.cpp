// The first rank of each host is its supervisor: it reads the topology, enforces the job's deadline, and
// reports the host's status. The other ranks become their workers at once.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/log_rules.h"
#include "suite/cluster/group.h"
#include "suite/cluster/host_agent.h"
#include "suite/cluster/host_service.h"
#include "suite/health/xid_watch.h"
#include "suite/run/supervisor/disturbance.h"
#include "suite/run/supervisor/mpirun.h"
#include "suite/run/supervisor/supervisor.h"
#include "suite/run/supervisor/worker_start.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

std::string launcher_variable(const char* name) {
    const char* text = std::getenv(name);
    if (text == nullptr) throw InputError("mpirun did not set {}. Use Open MPI 4 or 5.", name);
    return text;
}

// Where the supervisor leaves the job for the other ranks of its host. The folder is their daemon's.
fs::path shared_job_link() { return fs::path(launcher_variable("PMIX_SERVER_TMPDIR")) / "assay-job.json"; }

[[noreturn]] void become_worker(const Job& job) {
    const fs::path link = shared_job_link();
    std::error_code error;
    fs::path file;
    for (const double end = now() + job.deadline; file.empty() && now() < end; usleep(5000))
        file = fs::canonical(link, error);
    dup2(STDERR_FILENO, STDOUT_FILENO);  // Libraries print there, and it is the leader's channel.
    std::signal(SIGPIPE, SIG_DFL);
    const WorkerStart start = worker_start(job, StartedBy::mpirun);
    for (const auto& [name, value] : start.variables) setenv(name.c_str(), value.c_str(), 1);
    const fs::path& program = start.program;
    if (!file.empty()) execl(program.c_str(), program.c_str(), file.c_str(), nullptr);
    throw InputError("{}: cannot be started. Install the same Assay on every host.", program.string());
}

bool is_this_machine(const std::string& host, const std::vector<Interface>& interfaces) {
    const auto address = resolve_host(host);
    return address && std::ranges::any_of(interfaces, [&](const Interface& interface) {
               return interface.address == *address || (interface.name == "lo" && interface.reaches(*address));
           });
}

// Open MPI need not number the hosts in the order given: it puts its own first, which moves others on by one.
int own_place(const Group& group) {
    const int guess =
        parse_number<int>(launcher_variable("OMPI_COMM_WORLD_RANK")).value_or(0) / group.ranks_per_host;
    const int count = static_cast<int>(group.hosts.size());
    const std::vector<Interface> interfaces = list_interfaces();
    for (int back = 0; back < count && count > 1; ++back) {
        const int place = (guess - back + count) % count;
        if (is_this_machine(group.hosts.at(place), interfaces)) return place;
    }
    return guess;
}

MaybeText first_serious_xid(const std::vector<GpuCheck>& checks) {
    for (const GpuCheck& check : checks) {
        for (const XidCount& xid : check.xids) {
            const LogMeaning meaning = meaning_of_xid(xid.code, "");
            if (meaning.during != Severity::warning) return fmt::format("{} had {}", check.gpu, meaning.what);
        }
    }
    return std::nullopt;
}

Job for_this_host(Job job) {
    job.host_place = own_place(job.group);
    const std::string& host = job.group.hosts.at(job.host_place);
    job.rdma = job.rdma.on(host);
    if (job.gpus_of_host.contains(host)) job.gpus = job.gpus_of_host.at(host);
    return job;
}

class HostSupervisor {
public:
    explicit HostSupervisor(Job job)
        : job_(for_this_host(std::move(job))), agent_(job_.group.hosts.at(job_.host_place)) {}

    ExitCode serve() {
        return agent_.serve([this](const fs::path& folder) { return supervise_worker(folder); });
    }

private:
    // A daemon that is cut off from mpirun would wait a quarter of an hour for TCP to give up, and its other
    // ranks with it.
    void end_own_daemon() const {
        const Root root;
        const auto name = root.text(fmt::format("proc/{}/comm", daemon_));
        if (name != "orted" && name != "prted") return;
        for (const std::string& process : root.numbered("proc", "")) {
            const auto pid = parse_number<pid_t>(process);
            if (pid && pid != getppid() &&
                root.field("proc/" + process + "/status", "PPid") == std::to_string(daemon_))
                kill(*pid, SIGKILL);
        }
        kill(daemon_, SIGKILL);
    }

    std::vector<std::string> gpus_of_job() const {
        std::vector<std::string> uuids = job_.gpus;
        if (!uuids.empty()) return uuids;
        for (const Gpu& gpu : survey_gpus({}, nvml_timeout).gpus) {
            if (gpu.is_usable()) uuids.push_back(gpu.subject());
        }
        return uuids;
    }

    MaybeText disturbance_seen_by(std::optional<DisturbanceWatch>& neighbours) const {
        return neighbours ? neighbours->finish(now() - job_.started).by : std::nullopt;
    }

    ExitCode supervise_worker(const fs::path& folder) {
        job_.resources = read_resources();
        std::optional<XidWatch> xids;
        if (is_gpu_probe(job_.probe)) {
            const std::jthread heartbeat = agent_.start_heartbeat();
            xids.emplace(gpus_of_job(), nvml_timeout);
        }
        WorkerStart start = [&] {
            const std::jthread heartbeat = agent_.start_heartbeat();
            return worker_start(job_, StartedBy::mpirun);
        }();
        if (start.words.empty()) throw InputError("{}", missing_python(job_.options));
        start.words.push_back(folder / "job.json");
        job_.channel = folder / "channel";
        job_.started = now();
        Descriptor channel = open_channel(job_.channel);
        create_file(folder / "job.json", to_json(job_));
        if (job_.group.ranks_per_host > 1) {
            fs::remove(shared_job_link());
            fs::create_symlink(folder / "job.json", shared_job_link());
        }
        // A soak shares the CPUs with the host's burn-in by design.
        std::optional<DisturbanceWatch> neighbours;
        if (!job_.resources.emulated && !job_.crowded) neighbours.emplace(Root(), own_cpus(), false);
        Process worker({.arguments = start.words, .variables = start.variables});

        std::string output;
        for (double next_heartbeat = now() + 1; !agent_.interrupts().requested();) {
            std::vector<pollfd> descriptors{{agent_.interrupts().descriptor(), POLLIN, 0},
                                            {channel.get(), POLLIN, 0}};
            worker.watch(descriptors);
            wait_for(descriptors, next_heartbeat - now());
            const std::optional<Exit> exit = worker.exit();
            std::ignore = write_all(STDOUT_FILENO, read_available(channel));
            output += worker.read_output();
            output.resize(std::min<std::size_t>(output.size(), 4096));
            if (exit) {
                if (const MaybeText by = disturbance_seen_by(neighbours))
                    agent_.say(HostStatus::disturbed, *by);
                if (const MaybeText xid = xids ? first_serious_xid(xids->read()) : std::nullopt) {
                    agent_.say(HostStatus::failed, *xid);
                    return exit_fault;
                }
                if (exit->ok()) {
                    agent_.say(HostStatus::done);
                } else {
                    agent_.say(HostStatus::failed,
                               fmt::format("a rank {} {}", exit->describe(), join(split(output, "\n-"), " ")),
                               exit->signal);
                }
                return exit->ok() ? exit_done : exit_fault;
            }
            // A little after the leader's own deadline, so that this matters only once the leader is gone.
            if (now() > job_.started + job_.deadline + 2) {
                end_own_daemon();
                break;
            }
            if (now() < next_heartbeat) continue;
            agent_.say(HostStatus::alive);
            if (neighbours) neighbours->sample();
            next_heartbeat = now() + 1;
        }
        return exit_incomplete;
    }

    Job job_;
    HostAgent agent_;
    pid_t daemon_ = getppid();
};

}  // namespace

ExitCode serve_rank() {
    RankRequest request = request_from_environment();
    if (const auto* to_host = std::get_if<HostRequest>(&request)) return serve_host_request(*to_host);
    Job& job = std::get<Job>(request);
    if (launcher_variable("OMPI_COMM_WORLD_LOCAL_RANK") != "0") become_worker(job);
    return HostSupervisor(std::move(job)).serve();
}

}  // namespace assay::suite
