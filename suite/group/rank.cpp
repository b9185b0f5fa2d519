#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <thread>

#include "report/record/json.h"
#include "report/sign/encoding.h"
#include "suite/group/account.h"
#include "suite/group/group.h"
#include "suite/settings/travelling_files.h"
#include "suite/supervisor/remote.h"
#include "suite/supervisor/supervisor.h"
#include "tuning/host/clock.h"
#include "tuning/host/network.h"

namespace assay {
namespace {

bool is_this_machine(const std::string& host) {
    const auto address = resolve_host(host);
    const std::vector<Interface> interfaces = list_interfaces();
    return address && std::ranges::any_of(interfaces, [&](const Interface& interface) {
               return interface.address == *address || (interface.name == "lo" && interface.reaches(*address));
           });
}

// Open MPI need not number the hosts in the order given, so a rank's number is only the first guess. Its worker
// is told which rank of the plan it really is.
std::string own_host(const Group& group) {
    const char* text = std::getenv("OMPI_COMM_WORLD_RANK");
    if (text == nullptr || group.hosts.empty())
        throw InputError("'assay rank' is for 'assay run --hosts' to start.");
    const int rank = parse_number<int>(text).value_or(0);
    std::ptrdiff_t place = rank / group.ranks_per_host;
    if (group.hosts.size() > 1 && !is_this_machine(group.hosts.at(place))) {
        const auto found = std::ranges::find_if(group.hosts, is_this_machine);
        if (found != group.hosts.end()) place = found - group.hosts.begin();
    }
    setenv("ASSAY_PLANNED_RANK",
           std::to_string(place * group.ranks_per_host + rank % group.ranks_per_host).c_str(), 1);
    return group.hosts.at(place);
}

class Rank {
public:
    explicit Rank(Job job) : job_(std::move(job)), host_(own_host(job_.group)) {}

    ExitCode serve() {
        say("alive");
        try {
            if (!job_.is_the_hosts()) return supervise_worker();
            do_hosts_job();
            return exit_done;
        } catch (const std::exception& error) {
            say(error.what());
            return exit_fault;
        }
    }

private:
    void say(std::string_view news) const { write_to_stderr(roll_line(host_, news)); }

    // A daemon that is cut off from mpirun would wait a quarter of an hour for TCP to give up.
    static void end_own_daemon() {
        const auto name = Root().text(fmt::format("proc/{}/comm", getppid()));
        if (name == "orted" || name == "prted") kill(getppid(), SIGKILL);
    }

    ExitCode supervise_worker() {
        job_.resources = read_resources();
        job_.channel = folder_.path() / "channel";
        job_.started = now();
        Descriptor channel = open_channel(job_.channel);
        create_file(folder_.path() / "job.json", to_json(job_));
        Process worker({.arguments = {worker_program(job_.worker), folder_.path() / "job.json"}});

        std::string output;
        for (double next_word = now() + 1; !interrupts_.requested();) {
            std::vector<pollfd> descriptors{{interrupts_.descriptor(), POLLIN, 0}, {channel.get(), POLLIN, 0}};
            worker.watch(descriptors);
            wait_for(descriptors, next_word - now());
            const std::optional<Exit> exit = worker.exit();
            std::ignore = write_all(STDOUT_FILENO, read_available(channel));
            output += worker.read_output();
            output.resize(std::min<std::size_t>(output.size(), 4096));
            if (exit) {
                say(exit->ok()
                        ? "done"
                        : fmt::format("a rank {} {}", exit->describe(), join(split(output, "\n-"), " ")));
                return exit->ok() ? exit_done : exit_fault;
            }
            // A little after the leader's own deadline, so that this matters only once the leader is gone.
            if (now() > job_.started + job_.deadline + 2) {
                end_own_daemon();
                break;
            }
            if (now() < next_word) continue;
            say("alive");
            next_word = now() + 1;
        }
        return exit_incomplete;
    }

    Settings own_settings() const {
        Settings settings;
        unpack_files(job_.files, folder_.path());
        for (const std::string& flag : job_.flags) {
            const std::string value = flag.substr(flag.find('=') + 1);
            apply_setting(settings,
                          {flag.substr(0, flag.find('=')),
                           job_.files.contains(value) ? (folder_.path() / value).string() : value, host_});
        }
        return settings;
    }

    std::string measure_host() {
        const Settings settings = own_settings();
        return report_json(run_node(settings, make_agenda(settings, {}, Stage::member), interrupts_));
    }

    void do_hosts_job() {
        const double start = now();
        const std::jthread heart([this](const std::stop_token& stop) {
            std::mutex mutex;
            std::unique_lock lock(mutex);
            std::condition_variable_any pause;
            while (!pause.wait_for(lock, stop, std::chrono::seconds(3), [&] { return stop.stop_requested(); }))
                say("alive");
        });
        const std::string report = job_.errand ? to_json(run_errand(*job_.errand)) : measure_host();
        const Measurement took{.probe = job_.probe,
                               .metric = "seconds",
                               .subject = host_,
                               .better = Better::lower,
                               .samples = {now() - start}};
        for (const Message& message :
             {Message{.report = report}, Message{.measurement = took}, Message{.done = true}}) {
            std::ignore = write_all(STDOUT_FILENO, to_json(message) + "\n");
        }
        say("done");
    }

    Job job_;
    std::string host_;
    TempFolder folder_;
    Interrupts interrupts_;
};

}  // namespace

ExitCode serve_rank(const std::string& encoded_job) {
    return Rank(from_json<Job>(from_base64(encoded_job).value_or(""), "the job")).serve();
}

}  // namespace assay
