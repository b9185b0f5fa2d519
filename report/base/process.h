#pragma once

#include <poll.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <vector>

#include "report/base/files.h"

namespace assay::report {

struct Command {
    std::vector<std::string> arguments;  // Never read by a shell.
    // Variables that start with one of these are not passed on.
    std::vector<std::string> hidden_variables;
    // Calls setsid in the child, so that the terminal's signals do not reach it or its descendants, and
    // `signal` can find them all.
    bool isolate = false;
    // The signal that the child gets if this process dies.
    int parent_death_signal = 9;
    // Standard output goes to this existing file or FIFO instead of the pipe.
    std::string output_file;
    std::string input_file = "/dev/null";
    // Set for the child, in place of any that it would inherit.
    std::map<std::string, std::string> variables;
};

struct Exit {
    int code = 0;
    int signal = 0;
    bool ok() const { return code == 0 && signal == 0; }
    // "exited with status 3", "was ended by signal 11 (Segmentation fault)"
    std::string describe() const;
};

// A child whose standard output and error go to one pipe. It is killed with this object, but the wait for its
// exit is bounded: a process stuck in a driver does not die.
class Process {
public:
    // A program that cannot be started exits with status 127.
    explicit Process(const Command& command);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    // Adds the descriptors that become readable on output or exit.
    void watch(std::vector<pollfd>& descriptors) const;
    // Neither of these blocks.
    std::string read_output();
    std::optional<Exit> exit() const;
    void signal(int number) const;
    // Call this if the child has ended its own descendants. It saves a scan of all the machine's processes.
    void forget_descendants() { isolated_ = false; }

private:
    pid_t pid_;
    bool isolated_;
    Descriptor output_;
    Descriptor exited_;
};

// What can be read now, up to 1 MiB. Closes the descriptor at the end of the file.
std::string read_available(Descriptor& descriptor);
void wait_for(std::vector<pollfd>& descriptors, double seconds);

struct Finished {
    std::optional<Exit> exit;  // Nothing if the deadline passed.
    std::string output;        // Long output is cut, but at least the last MiB is kept.
    bool ok() const { return exit && exit->ok(); }
};
Finished run_command(const Command& command, double seconds,
                     const std::function<void(std::string_view)>& on_output = {});

// Raises the limit on open files as far as this process may. Children inherit it. Returns the new limit.
std::size_t raise_descriptor_limit();

std::optional<fs::path> find_program(const std::string& name);
// The supervisor sets it for a worker, where it has chosen among several.
inline constexpr const char* mpirun_variable = "ASSAY_MPIRUN";
// Prefers Open MPI's launcher: on Debian, plain mpirun may be MPICH's.
std::optional<fs::path> find_mpirun();
// Prefers the one that comes with the user's module or environment, whichever MPI that is.
std::optional<fs::path> users_mpirun();
fs::path this_program();
// Where the workers of this installation are.
fs::path libexec_folder();

}  // namespace assay::report
