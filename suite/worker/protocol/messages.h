#pragma once

#include <variant>

#include "report/record/measurement.h"
#include "suite/layer.h"

namespace assay::suite {

// Text for the user's terminal. It may hold a secret, so it never goes into a report.
struct TerminalText {
    static constexpr const char* tag = "terminal";
    std::string text;
    ASSAY_FIELDS(text)
};

// The last message on a channel.
struct Done {
    static constexpr const char* tag = "done";
};

// One line of JSON on a worker's channel.
using WorkerMessage = std::variant<Measurement, TerminalText, Done>;

enum class HostStatus { alive, done, disturbed, failed };
constexpr auto names(HostStatus) { return std::array{"alive", "done", "disturbed", "failed"}; }

// The status that a host in a group job reports to the leader. It is sent on standard error, mixed with the
// output of mpirun and of libraries, as a line of JSON after `heartbeat_prefix`.
struct Heartbeat {
    std::string host;
    HostStatus status = HostStatus::alive;
    std::string reason;  // What disturbed it, or why it failed.
    int signal = 0;      // The signal that killed a rank, or 0.
    ASSAY_FIELDS(host, status, reason, signal)
};

inline constexpr std::string_view heartbeat_prefix = "@assay ";
std::string heartbeat_line(Heartbeat heartbeat);

}  // namespace assay::suite
