#pragma once

#include "report/base/lines.h"
#include "suite/worker/protocol/job.h"
#include "suite/worker/protocol/messages.h"

namespace assay::suite {

// Only a host's first rank has a supervisor to speak for it. Of the others' deaths, mpirun's output tells.
MaybeText killed_rank_in(const std::string& output);

// Which hosts of a group job have been heard from, and when.
class Heartbeats {
public:
    // Hosts speak every second or three. A saturated link or a loaded host can hold them up for a few.
    explicit Heartbeats(std::vector<std::string> hosts, double longest_silence = 15)
        : hosts_(std::move(hosts)), longest_silence_(longest_silence) {}

    // Returns the output that was not meant for it.
    std::string add(const std::string& output, double time);
    // What became of a host that has complained or fallen silent; once the job has `failed`, also of one
    // that never spoke. `other_output` is mpirun's own.
    MaybeText casualty(double time, bool failed, const std::string& other_output) const;
    // A rank that misses its peer may complain before the peer's host does, so the rest get a moment to speak.
    bool awaits_complaints(double time) const;
    // What the first host to say so was disturbed by.
    const MaybeText& disturbance() const { return disturbance_; }

private:
    struct Complaint {
        Heartbeat heartbeat;
        double time = 0;
    };
    void take(const Heartbeat& heartbeat, double time);
    std::string describe_complaints() const;

    std::vector<std::string> hosts_;
    double longest_silence_;
    MaybeText disturbance_;
    LineBuffer lines_;
    std::map<std::string, double> last_heard_;
    std::vector<Complaint> complaints_;  // One for each host, in the order heard.
};

}  // namespace assay::suite
