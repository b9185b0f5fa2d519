#pragma once

#include "report/base/process.h"
#include "suite/run/supervisor/host_messages.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// How a worker came to stop.
struct Ending {
    std::optional<Exit> exit;  // Nothing if it had to be abandoned.
    bool timed_out = false;
    bool interrupted = false;
    std::string last_output;
    MaybeText lost_peer;  // What became of a host, in a group job that failed.
};

enum class Speaker { worker, host };

// What a worker or a host says on its channel. None of it is trusted.
class Transcript {
public:
    explicit Transcript(Job job, Speaker speaker = Speaker::worker) : job_(std::move(job)), speaker_(speaker) {}

    void add(std::string_view bytes);
    bool is_garbled() const { return garble_.has_value(); }
    // What a host has said since the last call.
    std::vector<HostMessage> take_host_messages() { return std::exchange(host_messages_, {}); }
    // Its figures, and a record of every one that it owed and did not give.
    std::vector<Measurement> close(const Ending& ending);

private:
    void add_line(const std::string& line);
    // Each returns false if the message is out of place.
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
    std::optional<std::string> garble_;
};

}  // namespace assay::suite
