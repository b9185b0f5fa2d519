#pragma once

#include <mutex>
#include <thread>

#include "suite/cluster/group.h"
#include "suite/cluster/soak_log.h"
#include "suite/run/supervisor/supervisor.h"

namespace assay::suite {

// The leader's side of a soak. It runs beside the hosts' own runs, on two threads of its own.
//
// One thread has every host watch its links, each through an mpirun of its own, so that neither a dead host nor
// the pause between two rounds hides a flap. The other runs the rounds. A round is two jobs at once, the pairs
// and the all-reduce, among the hosts that are left. One rank's death ends a whole job, so the next round
// starts as soon as it is known who is gone.
class SoakRunner {
public:
    // Starts at once. `hosts` must have at least two members, each with a report.
    SoakRunner(const Settings& settings, const PlannedRun& planned, const HostReports& reports,
               const std::set<std::string>& hosts, Interrupts& interrupts);
    SoakRunner(const SoakRunner&) = delete;
    SoakRunner& operator=(const SoakRunner&) = delete;
    ~SoakRunner();

    // The host takes no part in later rounds.
    void drop(const std::string& host, const std::string& why);
    bool is_over() const { return over_; }
    double seconds() const;
    // Whether a round has ended since the last call.
    bool take_news() { return has_news_.exchange(false); }
    Soak record() const;
    // What ended the soak, if that was an error of Assay's own.
    MaybeText fault() const;

private:
    void guarded(void (SoakRunner::*work)());
    void watch();
    void run_rounds();
    std::vector<std::string> await_hosts(double since);
    std::vector<Job> round_among(const std::vector<std::string>& hosts, double seconds) const;

    const Plan& plan_;
    Group group_;
    bool emulated_;
    Job pairs_, all_reduce_;
    double start_;
    Supervisor watchers_, rounds_;
    std::atomic<bool> over_ = false, has_news_ = false;

    mutable std::mutex mutex_;  // Guards the members from here to the threads.
    SoakLog log_;
    std::set<std::string> hosts_;  // Those that still take part.
    std::optional<double> ended_;
    bool finished_ = false;
    MaybeText fault_;

    std::jthread watch_thread_, round_thread_;
};

}  // namespace assay::suite
