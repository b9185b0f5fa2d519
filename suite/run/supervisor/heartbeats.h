#pragma once

#include "report/base/lines.h"
#include "suite/worker/protocol/job.h"
#include "suite/worker/protocol/messages.h"

namespace assay::suite {

// Only a host's first rank has a supervisor to report its death. For the other ranks, mpirun's output is
// parsed.
MaybeText killed_rank_in(const std::string& output);

// Which hosts of a group job have been heard from, and when.
class Heartbeats {
public:
    // Hosts send a heartbeat every one to three seconds. A saturated link or a loaded host can delay one by a
    // few seconds.
    explicit Heartbeats(std::vector<std::string> hosts, double longest_silence = 15)
        : hosts_(std::move(hosts)), longest_silence_(longest_silence) {}

    // Consumes the heartbeat lines, and returns the rest of the output.
    std::string add(const std::string& output, double time);
    // Describes the hosts that reported a failure or stopped sending heartbeats. Once the job has `failed`, it
    // also describes those that never sent one. `other_output` is mpirun's own.
    MaybeText describe_lost_hosts(double time, bool failed, const std::string& other_output) const;
    // A rank that loses its peer may report that before the peer's host reports the cause, so the other hosts
    // get a moment to report too.
    bool awaits_failure_reports(double time) const;
    // The first disturbance that a host reported.
    const MaybeText& disturbance() const { return disturbance_; }

private:
    struct FailureReport {
        Heartbeat heartbeat;
        double time = 0;
    };
    void take(const Heartbeat& heartbeat, double time);
    std::string describe_failure_reports() const;

    std::vector<std::string> hosts_;
    double longest_silence_;
    MaybeText disturbance_;
    LineBuffer lines_;
    std::map<std::string, double> last_heard_;
    std::vector<FailureReport> failure_reports_;  // One for each host, in the order heard.
};

}  // namespace assay::suite
