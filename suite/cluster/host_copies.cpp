#include "suite/cluster/host_copies.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <future>
#include <span>

#include "report/base/clock.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/rules.h"
#include "suite/run/run.h"
#include "suite/run/supervisor/mpi_choice.h"

namespace assay::suite {
namespace {

// So that a large group does not take a thread and a login for every host at once.
constexpr std::size_t logins_at_once = 32;

std::vector<Finished> run_all_logins(const std::vector<Command>& commands, double seconds) {
    std::vector<Finished> results;
    while (results.size() < commands.size()) {
        std::vector<std::future<Finished>> batch;
        for (std::size_t i = results.size(); i < commands.size() && batch.size() < logins_at_once; ++i)
            batch.push_back(
                std::async(std::launch::async, [&, i] { return run_command(commands[i], seconds); }));
        for (std::future<Finished>& one : batch) results.push_back(one.get());
    }
    return results;
}

// It owns the folder only if it made it: hosts may share the file system, and the leader may be one of them. A
// folder that someone else made is not used. After a leader's death, the host's run still needs the copy for a
// while, to put the machine's settings back.
std::string keeper_script(const std::string& path) {
    return fmt::format(
        "trap '' HUP PIPE; p={}; if mkdir -m 700 \"$p\"; then echo owner; cat >/dev/null; n=180; "
        "while [ $((n-=1)) -gt 0 ]; do case $(ls -l /proc/[0-9]*/exe 2>/dev/null) in *\"${{p##*/}}\"/*) sleep "
        "1;; "
        "*) break;; esac; done; rm -rf \"$p\"; elif [ -d \"$p\" ] && [ ! -L \"$p\" ] && [ -O \"$p\" ]; "
        "then echo guest; fi",
        shell_word(path));
}

std::string name_in_message(const std::string& host) { return host.empty() ? "this machine" : host; }

std::string first_answer(Process& keeper) {
    std::string output;
    for (const double end = now() + 120; now() < end && !contains(output, "owner\n");) {
        std::vector<pollfd> descriptors;
        keeper.watch(descriptors);
        wait_for(descriptors, 1);
        const bool has_ended = keeper.exit().has_value();
        output += keeper.read_output();
        if (has_ended) break;
    }
    return output;
}

}  // namespace

HostCopies::HostCopies(const Settings& settings, Say say) : group_(settings.group), say_(std::move(say)) {
    const auto top = movable_installation();
    if (!top || group_.hosts.empty()) return;
    const std::vector<std::string> reached = survey(*top);
    if (lacking_.empty()) return;
    if (settings.copy_to.empty())
        throw InputError("{} has no Assay {} at {}. Put it there, or remove --copy-to none.", lacking_.front(),
                         assay_version(), top->string());
    path_ = fs::path(settings.copy_to) / ("assay-copy-" + hex(random_bytes(8)));
    say_(fmt::format("Assay is not on {}, so this run uses a copy in {} on every host.", some_of(lacking_),
                     path_));
    try {
        copy_to(reached, *top);
    } catch (const InputError&) {
        remove_copies();
        throw;
    }
}

HostCopies::~HostCopies() { remove_copies(); }

void HostCopies::remove_copies() {
    input_ = Descriptor();
    const double end = now() + 60;
    for (auto& [host, keeper] : keepers_) {
        while (!keeper.exit() && now() < end) sleep_seconds(0.02);
        if (owners_.contains(host) && !keeper.exit().value_or(Exit{.code = 1}).ok())
            say_(fmt::format("The copy in {} may still be on {}. Remove it there.", path_,
                             name_in_message(host)));
    }
}

// The empty host is this machine.
Command HostCopies::login(const std::string& host, const std::string& script) const {
    if (host.empty()) return {{"sh", "-c", script}};
    // Under Slurm, Open MPI starts its daemons with srun, and the hosts may allow no login.
    if (group_.remote_shell.empty() && std::getenv("SLURM_JOB_ID") != nullptr)
        return {{"srun", "--overlap", "--nodes=1", "--ntasks=1", "--chdir=/", "--nodelist=" + host, "sh", "-c",
                 script}};
    constexpr const char* ssh = "ssh -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=60";
    Command command{split(group_.remote_shell.empty() ? ssh : group_.remote_shell, " ")};
    command.arguments.insert(command.arguments.end(), {host, "sh -c " + shell_word(script)});
    return command;
}

// Returns the hosts that answer. The run itself reports the others.
std::vector<std::string> HostCopies::survey(const fs::path& top) {
    const MpiChoice mpi = chosen_mpi();
    const std::string script = fmt::format("{} --version; test -x {} || echo no-mpirun; echo answered",
                                           shell_word(top / "bin/assay"), shell_word(mpi.mpirun.value_or("")));
    std::vector<Command> commands;
    commands.reserve(group_.hosts.size());
    for (const std::string& host : group_.hosts) commands.push_back(login(host, script));
    const std::vector<Finished> answers = run_all_logins(commands, 120);
    std::vector<std::string> reached;
    for (std::size_t i = 0; i < answers.size(); ++i) {
        const std::string& said = answers[i].output;
        if (!contains(said, "answered\n")) continue;
        reached.push_back(group_.hosts[i]);
        if (!contains(said, "assay " + assay_version() + "\n")) lacking_.push_back(group_.hosts[i]);
        if (!mpi.is_bundled && contains(said, "no-mpirun\n"))
            prefer_bundled_mpi(fmt::format("{} lacks {}", group_.hosts[i], mpi.mpirun.value_or("").string()));
    }
    return reached;
}

// Returns the hosts that have the folder.
std::vector<std::string> HostCopies::start_keepers(const std::vector<std::string>& hosts) {
    std::vector<std::string> ready;
    for (std::size_t first = 0; first < hosts.size(); first += logins_at_once) {
        const auto batch = std::span(hosts).subspan(first, std::min(logins_at_once, hosts.size() - first));
        for (const std::string& host : batch) {
            Command command = login(host, keeper_script(path_));
            command.input_file = folder_.path() / "input";
            // It must outlast an interrupt, and this process too.
            command.isolate = true;
            command.parent_death_signal = 0;
            keepers_.try_emplace(host, command).first->second.forget_descendants();
        }
        for (const std::string& host : batch) {
            const std::string answer = first_answer(keepers_.at(host));
            if (contains(answer, "owner\n")) owners_.insert(host);
            owners_.contains(host) || contains(answer, "guest\n") ? ready.push_back(host)
                                                                  : give_up_on(host, answer);
        }
    }
    return ready;
}

// One sick host must not stop the others. The run reports it as it does any host that cannot start.
void HostCopies::give_up_on(const std::string& host, const std::string& output) {
    const std::string message =
        fmt::format("Cannot copy Assay to {} on {}: {}. Name a folder that allows programs with --copy-to.",
                    path_, name_in_message(host), shorten(trim(output), 200));
    failed_.insert(host);
    if (host.empty() || failed_.size() == group_.hosts.size()) throw InputError("{}", message);
    say_(message);
}

void HostCopies::copy_to(const std::vector<std::string>& reached, const fs::path& top) {
    mkfifo((folder_.path() / "input").c_str(), 0600);
    input_ = open_file(folder_.path() / "input", O_RDWR);
    std::vector<std::string> hosts = start_keepers({""});
    std::ranges::copy(start_keepers(reached), back_inserter(hosts));
    const auto run_on_each = [&](std::vector<std::string> names, const auto& command_for) {
        std::erase_if(names, [&](const std::string& host) { return failed_.contains(host); });
        std::vector<Command> commands;
        std::ranges::transform(names, back_inserter(commands), command_for);
        const std::vector<Finished> results = run_all_logins(commands, 1800);
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!results[i].ok()) give_up_on(names[i], results[i].output);
        }
    };
    run_on_each({owners_.begin(), owners_.end()}, [&](const std::string& host) {
        // The tarball may have been unpacked over /usr/local, beside other programs.
        constexpr const char* script =
            R"(top=$1; shift; tar -cf - -C "$top" bin/assay lib/assay libexec/assay | "$@")";
        Command command{{"sh", "-c", script, "-", top}};
        std::ranges::copy(login(host, "tar -xf - -C " + shell_word(path_)).arguments,
                          back_inserter(command.arguments));
        return command;
    });
    run_on_each(hosts, [&](const std::string& host) {
        return login(host, shell_word(path_ + "/bin/assay") + " --version");
    });
}

}  // namespace assay::suite
