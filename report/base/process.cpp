#include "report/base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>

#include "report/base/clock.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

constexpr std::size_t kept_output = std::size_t{1} << 20U;

std::vector<std::string> environment_for(const Command& command) {
    std::vector<std::string> variables;
    std::vector<std::string> hidden = command.hidden_variables;
    for (const auto& [name, value] : command.variables) {
        variables.push_back(fmt::format("{}={}", name, value));
        hidden.push_back(name + "=");
    }
    for (char** variable = environ; *variable != nullptr; ++variable) {
        const auto hides = [&](const std::string& prefix) {
            return std::string_view(*variable).starts_with(prefix);
        };
        if (std::ranges::none_of(hidden, hides)) variables.emplace_back(*variable);
    }
    return variables;
}

// A list that ends in null, as exec takes it.
std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

[[noreturn]] void become(const Command& command, char** arguments, char** variables, int output, pid_t parent) {
    if (command.isolate) setsid();
    prctl(PR_SET_PDEATHSIG, command.parent_death_signal);
    if (getppid() != parent) _exit(127);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    const rlimit no_core{0, 0};  // A worker's core dump would hold gigabytes of test patterns.
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(open(command.input_file.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(command.output_file.empty() ? output : open(command.output_file.c_str(), O_WRONLY | O_CLOEXEC),
         STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvpe(arguments[0], arguments, variables);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", arguments[0], std::strerror(errno));
    _exit(127);
}

// fork would copy the page tables of a leader that holds a thousand reports, once for each of a thousand hosts.
[[gnu::noinline]] pid_t spawn(const Command& command, char** arguments, char** variables, int output) {
    const pid_t parent = getpid();
    // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot tie a child's life to its parent's.
    const pid_t child = vfork();
    if (child == 0) become(command, arguments, variables, output, parent);
    return child;
}

}  // namespace

std::string Exit::describe() const {
    if (signal != 0) return fmt::format("was ended by signal {} ({})", signal, strsignal(signal));
    return fmt::format("exited with status {}", code);
}

Process::Process(const Command& command) : isolated_(command.isolate) {
    std::vector<std::string> words = command.arguments;
    std::vector<std::string> environment = environment_for(command);
    std::vector<char*> arguments = pointers_to(words);
    std::vector<char*> variables = pointers_to(environment);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(last_error(), "pipe");
    output_ = Descriptor(ends[0]);
    const Descriptor childs_end(ends[1]);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);

    pid_ = spawn(command, arguments.data(), variables.data(), childs_end.get());
    if (pid_ < 0) throw std::system_error(last_error(), "vfork");
    exited_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

Process::~Process() {
    signal(SIGKILL);
    for (int tries = 0; tries < 20 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) usleep(5000);
}

void Process::watch(std::vector<pollfd>& descriptors) const {
    if (output_) descriptors.push_back({output_.get(), POLLIN, 0});
    // Before Linux 5.3 there is no such descriptor; -1 makes `wait_for` poll at short intervals.
    descriptors.push_back({exited_.get(), POLLIN, 0});
}

std::string Process::read_output() { return read_available(output_); }

std::optional<Exit> Process::exit() const {
    // Left a zombie until the destructor, so that its PID cannot be reused by another process, which `signal`
    // would then hit.
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == 0) return std::nullopt;
    return info.si_code == CLD_EXITED ? Exit{.code = info.si_status} : Exit{.signal = info.si_status};
}

void Process::signal(int number) const {
    kill(pid_, number);
    if (!isolated_) return;
    // MPI ranks leave the process group, but keep the session ID that setsid gave.
    std::error_code error;
    for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
        const pid_t pid = parse_number<pid_t>(entry->path().filename().native()).value_or(pid_);
        if (pid != pid_ && getsid(pid) == pid_) kill(pid, number);
    }
}

std::string read_available(Descriptor& descriptor) {
    std::string bytes;
    std::array<char, 16384> block{};
    while (descriptor && bytes.size() < (1U << 20U)) {
        const ssize_t count = read(descriptor.get(), block.data(), block.size());
        if (count == 0) descriptor = Descriptor();
        if (count <= 0) break;
        bytes.append(block.data(), static_cast<std::size_t>(count));
    }
    return bytes;
}

void wait_for(std::vector<pollfd>& descriptors, double seconds) {
    const bool blind = std::ranges::any_of(descriptors, [](const pollfd& entry) { return entry.fd < 0; });
    const double milliseconds = std::ceil(std::clamp(seconds, 0.0, blind ? 0.05 : 3600.0) * 1000);
    poll(descriptors.data(), descriptors.size(), static_cast<int>(milliseconds));
}

Finished run_command(const Command& command, double seconds,
                     const std::function<void(std::string_view)>& on_output) {
    const double deadline = now() + seconds;
    Process process(command);
    Finished finished;
    while (!finished.exit && now() < deadline) {
        std::vector<pollfd> descriptors;
        process.watch(descriptors);
        wait_for(descriptors, deadline - now());
        finished.exit = process.exit();
        const std::string output = process.read_output();
        if (on_output) on_output(output);
        finished.output += output;
        if (finished.output.size() > 2 * kept_output)
            finished.output.erase(0, finished.output.size() - kept_output);
    }
    return finished;
}

std::size_t raise_descriptor_limit() {
    // Some programs walk through every descriptor that they might have, and a container's limit can be 2^30.
    constexpr rlim_t enough = 1U << 18U;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, enough));
    setrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

std::optional<fs::path> find_program(const std::string& name) {
    const char* path = std::getenv("PATH");
    std::vector<std::string> folders = split(path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin", ":");
    folders.push_back(libexec_folder());  // The release tarball includes fio.
    for (const std::string& folder : folders) {
        fs::path candidate = fs::path(folder) / name;
        if (access(candidate.c_str(), X_OK) == 0) return candidate;
    }
    return std::nullopt;
}

std::optional<fs::path> find_mpirun() {
    if (const char* chosen = std::getenv(mpirun_variable)) return chosen;
    const auto debians = find_program("mpirun.openmpi");
    return debians ? debians : find_program("mpirun");
}

std::optional<fs::path> users_mpirun() {
    const auto first = find_program("mpirun");
    return first && !fs::exists(first->string() + ".openmpi") ? first : find_mpirun();
}

fs::path libexec_folder() {
    // Read once, because the link goes stale if the program is upgraded during a run.
    static const fs::path own = this_program().parent_path();
    return own.parent_path().filename() == "libexec" ? own : own.parent_path() / "libexec/assay";
}

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

}  // namespace assay::report
