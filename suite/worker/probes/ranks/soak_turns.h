#pragma once

#include <memory>

#include "suite/worker/probes/ranks/ranks.h"

// The pair traffic of a soak. A transport only says how to move bytes.
namespace assay::suite {

// One end of the traffic between two ranks, which flows both ways.
class SoakFlow {
public:
    // Totals so far. The first two are for the one direction that this end can observe.
    struct Totals {
        double bytes = 0;
        double waiting_seconds = 0;  // For the network, and not for a CPU at either end.
        double checked_bytes = 0;
    };

    virtual ~SoakFlow() = default;
    // Moves and checks some data, and returns within 50 ms. Throws std::runtime_error if the connection is
    // lost, and ProbeFailure for wrong data.
    virtual void step() = 0;
    virtual Totals totals() const = 0;
};

// As `launch`, for ranks that share their CPUs with a burn-in.
void launch_beside_loads(Bench& bench, const std::function<void(const Ranks&)>& body);

// Open MPI waits for ever for a message that it lost while a link was down. So this rank ends its job, and the
// leader starts a new round, unless this is called again within `seconds` and a margin.
void expect_progress_in(const Job& job, int seconds);

// Gives every host a new partner every few seconds, on all rails at once, and reports a SoakTrace for each end
// of each turn. `connect` is collective, and throws ProbeFailure on both ends.
using ConnectFlow = std::function<std::unique_ptr<SoakFlow>(const Ranks& pair)>;
void soak_in_turns(Bench& bench, const ConnectFlow& connect);

}  // namespace assay::suite
