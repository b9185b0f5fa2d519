#pragma once

#include <map>
#include <set>

#include "report/record/machine.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

// Every process that a run starts, on any host, has this variable with the same value.
inline constexpr const char* run_variable = "ASSAY_RUN";
const std::string& run_token();

struct Disturbance {
    MaybeText by;           // Who took the time, if they took enough to spoil a result.
    double other_cpus = 0;  // What other processes used, on average.

    void mark(Measurement& m) const;
};

// Finds out who else used this process's CPUs between its construction and `finish`.
//
// A process is the run's own if it descends from this one, or has the run's variable. That covers the run's
// other hosts on the same machine, and whatever a user's job detaches. Kernel threads never count, as they do
// the probes' own I/O. Processes that start and end between two samples show in their parent's time for its
// children. Those of other containers show only as user time that no visible process accounts for.
class DisturbanceWatch {
public:
    // A user's job may have a daemon start its work, so with `of_users_job` only processes that were there
    // before count.
    DisturbanceWatch(Root root, std::set<int> cpus, bool of_users_job);
    // Does nothing within a second of the last sample.
    void sample();
    Disturbance finish(double seconds);

private:
    // Times are in seconds.
    struct Task {
        std::string name;
        int parent = 0;
        int cpu = 0;
        std::int64_t started = 0;
        double time = 0, childrens_time = 0;
        double user_time = 0;  // With its children's.
        bool has_token = false;
        bool is_own = false;
        bool reaps_own = false;  // Some of its children's time is the run's.
        bool was_there_first = false;
    };
    struct CpuTimes {
        double user = 0, busy = 0, steal = 0;
    };
    using Tasks = std::map<int, Task>;

    CpuTimes read_cpu_times() const;
    Tasks read_tasks();
    void add_interval();

    Root root_;
    std::set<int> cpus_;
    bool of_users_job_;
    std::set<std::string> kernel_threads_;
    Tasks tasks_;
    CpuTimes at_start_;
    double last_sample_;
    double visible_user_time_ = 0;
    std::map<std::string, double> taken_;  // By the process's name.
};

// The CPUs that this process may run on.
std::set<int> own_cpus();

}  // namespace assay::suite
