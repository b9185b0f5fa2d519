#include "suite/worker/protocol/messages.h"

#include "report/base/json.h"

namespace assay::suite {

std::string heartbeat_line(Heartbeat heartbeat) {
    // A short line is written in one piece, so that it cannot mix with another rank's.
    heartbeat.reason = shorten(printable(heartbeat.reason), 400);
    return std::string(heartbeat_prefix) + to_json(heartbeat) + "\n";
}

}  // namespace assay::suite
