#include "suite/cluster/host_agent.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>

#include "report/base/process.h"

namespace assay::suite {
namespace {

// mpirun's daemon kills a rank's process group within a second of any trouble, too soon to restore settings or
// remove a folder. So the work is done by a child outside that group, which gets SIGTERM when this process is
// signalled, dies, or reads the leader's request to stop.
Exit run_detached(Interrupts& interrupts, const std::function<ExitCode()>& work) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(last_error(), "pipe");
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw std::system_error(last_error(), "fork");
    if (child == 0) {
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        std::_Exit(getppid() == parent ? work() : exit_incomplete);
    }
    close(ends[1]);
    const Descriptor childs_life(ends[0]);
    Descriptor input(dup(STDIN_FILENO));
    for (bool told = false;;) {
        std::vector<pollfd> descriptors{{childs_life.get(), POLLIN, 0}, {interrupts.descriptor(), POLLIN, 0}};
        if (input) descriptors.push_back({input.get(), POLLIN, 0});
        wait_for(descriptors, 3600);
        if (descriptors.front().revents != 0) break;
        if (input && descriptors.back().revents != 0) {
            char letter = 0;
            if (read(input.get(), &letter, 1) == 1) interrupts.request();
            input = Descriptor();
        }
        if (interrupts.requested() && !std::exchange(told, true)) kill(child, SIGTERM);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? Exit{.code = WEXITSTATUS(status)} : Exit{.signal = WTERMSIG(status)};
}

}  // namespace

ExitCode HostAgent::serve(const std::function<ExitCode(const fs::path& folder)>& work) {
    say(HostStatus::alive);
    const Exit exit = run_detached(interrupts_, [&] {
        try {
            const TempFolder folder;
            return work(folder.path());
        } catch (const std::exception& error) {
            say(HostStatus::failed, error.what());
            return exit_fault;
        }
    });
    if (exit.signal == 0) return static_cast<ExitCode>(exit.code);
    say(HostStatus::failed, "its supervisor " + exit.describe(), exit.signal);
    return exit_fault;
}

void HostAgent::say(HostStatus status, const std::string& reason, int signal) const {
    write_to_stderr(heartbeat_line({host_, status, reason, signal}));
}

std::jthread HostAgent::start_heartbeat() const {
    return std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, std::chrono::seconds(3), [&] { return stop.stop_requested(); }))
            say(HostStatus::alive);
    });
}

}  // namespace assay::suite
