#include "suite/cluster/host_copies.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <future>

#include "report/base/clock.h"
#include "report/sign/encoding.h"
#include "suite/run/run.h"
#include "suite/run/supervisor/mpi_choice.h"

namespace assay::suite {
namespace {

// In batches, so that a large group does not take a thread and a login for every host at once.
std::vector<Finished> run_all_logins(const std::vector<Command>& commands, double seconds) {
    constexpr std::size_t at_once = 32;
    std::vector<Finished> results;
    while (results.size() < commands.size()) {
        std::vector<std::future<Finished>> batch;
        for (std::size_t i = results.size(); i < commands.size() && batch.size() < at_once; ++i)
            batch.push_back(
                std::async(std::launch::async, [&, i] { return run_command(commands[i], seconds); }));
        for (std::future<Finished>& one : batch) results.push_back(one.get());
    }
    return results;
}

// It owns the folder only if it made it: hosts may share the file system, and the leader may be one of them.
std::string keeper_script(const std::string& path) {
    return fmt::format(
        "trap '' HUP PIPE; if mkdir -m 700 {0} 2>/dev/null; then echo owner; cat >/dev/null; "
        "rm -rf {0}; else echo guest; fi",
        shell_word(path));
}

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

HostCopies::HostCopies(const Settings& settings) : group_(settings.group) {
    const auto top = movable_installation();
    // Under Slurm, Open MPI starts its daemons with srun, and the hosts may allow no login.
    if (!top || group_.hosts.empty() || (std::getenv("SLURM_JOB_ID") != nullptr && group_.remote_shell.empty()))
        return;
    const std::vector<std::string> reached = survey(*top);
    if (lacking_.empty()) return;
    if (settings.copy_to.empty())
        throw InputError("{} has no Assay {} at {}. Put it there, or remove --copy-to none.", lacking_.front(),
                         assay_version(), top->string());
    path_ = fs::path(settings.copy_to) / ("assay-copy-" + hex(random_bytes(8)));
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
    for (Process& keeper : keepers_) {
        while (!keeper.exit() && now() < end) sleep_seconds(0.02);
    }
}

// The empty host is this machine.
Command HostCopies::login(const std::string& host, const std::string& script) const {
    if (host.empty()) return {{"sh", "-c", script}};
    Command command{split(group_.remote_shell.empty() ? "ssh -o BatchMode=yes" : group_.remote_shell, " ")};
    command.arguments.insert(command.arguments.end(), {host, "sh -c " + shell_word(script)});
    return command;
}

// Returns the hosts that answer. The run itself reports the others.
std::vector<std::string> HostCopies::survey(const fs::path& top) {
    const MpiChoice mpi = chosen_mpi();
    const std::string script = fmt::format("{} --version; test -x {} || echo no-mpirun; echo answered",
                                           shell_word(top / "bin/assay"), shell_word(mpi.mpirun.value_or("")));
    std::vector<Command> commands;
    for (const std::string& host : group_.hosts) commands.push_back(login(host, script));
    const std::vector<Finished> answers = run_all_logins(commands, 120);
    std::vector<std::string> reached;
    for (std::size_t i = 0; i < answers.size(); ++i) {
        const std::string& said = answers[i].output;
        if (!contains(said, "answered\n")) continue;
        reached.push_back(group_.hosts[i]);
        if (!contains(said, "assay " + assay_version() + "\n")) lacking_.push_back(group_.hosts[i]);
        // It does not replace a value that the user gave.
        if (!mpi.is_bundled && contains(said, "no-mpirun\n")) setenv(mpi_variable, "bundled", 0);
    }
    return reached;
}

void HostCopies::copy_to(std::vector<std::string> hosts, const fs::path& top) {
    const fs::path fifo = folder_.path() / "input";
    mkfifo(fifo.c_str(), 0600);
    input_ = open_file(fifo, O_RDWR);
    hosts.insert(hosts.begin(), "");
    std::vector<std::string> owners;
    for (const std::string& host : hosts) {
        Command command = login(host, keeper_script(path_));
        command.input_file = fifo;
        // It must outlast an interrupt, and this process too.
        command.isolate = true;
        command.parent_death_signal = 0;
        Process& keeper = keepers_.emplace_back(command);
        keeper.forget_descendants();
        if (contains(first_answer(keeper), "owner\n")) owners.push_back(host);
    }
    const auto run_on_each = [&](const std::vector<std::string>& names, const auto& command_for) {
        std::vector<Command> commands;
        std::ranges::transform(names, back_inserter(commands), command_for);
        const std::vector<Finished> results = run_all_logins(commands, 1800);
        const auto failed = std::ranges::find(results, false, &Finished::ok);
        if (failed == results.end()) return;
        const std::string& host = names.at(failed - results.begin());
        throw InputError(
            "Cannot copy Assay to {} on {}: {}. Name a folder that allows programs with --copy-to.", path_,
            host.empty() ? "this machine" : host, shorten(trim(failed->output), 200));
    };
    run_on_each(owners, [&](const std::string& host) {
        Command command{{"sh", "-c", R"(top=$1; shift; tar -cf - -C "$top" bin lib libexec | "$@")", "-", top}};
        std::ranges::copy(login(host, "tar -xf - -C " + shell_word(path_)).arguments,
                          back_inserter(command.arguments));
        return command;
    });
    run_on_each(hosts, [&](const std::string& host) {
        return login(host, shell_word(path_ + "/bin/assay") + " --version");
    });
}

}  // namespace assay::suite
