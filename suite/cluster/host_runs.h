#pragma once

#include <set>

#include "suite/cluster/group.h"
#include "suite/run/supervisor/host_messages.h"

namespace assay::suite {

// The hosts' own runs, as far as the leader has heard of them. Each host sends its report when it starts and
// what it adds after each step, so that nothing finished is lost with a host or with its mpirun.
class HostRuns {
public:
    // Returns whether the message was a whole report. Throws InputError if that cannot be read.
    bool hear(const std::string& host, HostMessage message);
    // Call it with the results of the hosts' jobs, once those are over. It notes in the report of each
    // unfinished run why that run did not finish.
    void close(const std::vector<Measurement>& results, bool interrupted);

    // What the host that is furthest behind is doing.
    std::string slowest_stage() const;
    // The hosts that have begun their burn-in, or whose run is over.
    std::size_t count_past_probes() const { return past_probes_.size(); }
    // Those that have begun their burn-in, and have not stopped it early.
    std::set<std::string> burning() const;
    bool has_stopped_burn_in(const std::string& host) const;
    HostReports& reports() { return reports_; }
    const std::set<std::string>& finished() const { return finished_; }

private:
    struct Position {
        int stages = 0;
        std::string label;
    };
    HostReports reports_;
    std::map<std::string, Position> positions_;
    std::set<std::string> past_probes_, began_burn_in_, ended_, finished_;
};

// The host's side.
class UpdateWriter {
public:
    HostMessage whole(const Report& report);
    // What has been added since the last message. The first message is the whole report.
    HostMessage update(const Report& report, double seconds);

private:
    bool started_ = false;
    std::size_t measurements_ = 0, changes_ = 0, trials_ = 0;
};

}  // namespace assay::suite
