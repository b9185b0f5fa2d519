#pragma once

#include "report/base/process.h"
#include "suite/run/supervisor/host_messages.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// How a worker ended.
struct Ending {
    std::optional<Exit> exit;  // Nothing if it had to be abandoned.
    bool timed_out = false;
    bool interrupted = false;
    std::string last_output;
    MaybeText lost_peer;  // Which host was lost and how, in a group job that failed.
};

enum class Speaker { worker, host };

// What a worker or a host says on its channel. None of it is trusted.
class Transcript {
public:
    explicit Transcript(Job job, Speaker speaker = Speaker::worker) : job_(std::move(job)), speaker_(speaker) {}

    void add(std::string_view bytes);
    bool is_malformed() const { return malformed_.has_value(); }
    // What a host has said since the last call.
    std::vector<HostMessage> take_host_messages() { return std::exchange(host_messages_, {}); }
    // Returns its results, and a record for each expected result that is missing.
    std::vector<Measurement> close(const Ending& ending);

private:
    void add_line(const std::string& line);
    // Each returns false if the message is unexpected.
    bool take(Measurement m);
    bool take(Done done);
    bool take(const TerminalText& message);
    template <class FromHost>
    bool take(FromHost message);
    std::optional<Measurement> failure(const Ending& ending) const;

    Job job_;
    Speaker speaker_;
    std::string unfinished_;
    std::size_t bytes_ = 0;
    std::vector<Measurement> measurements_;
    std::vector<HostMessage> host_messages_;
    bool done_ = false;
    std::optional<std::string> malformed_;
};

}  // namespace assay::suite
