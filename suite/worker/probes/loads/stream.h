#pragma once

#include "kernels/cpu/kernels.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/buffer.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {

// The STREAM loops. Each member has three arrays, which it touches first so that they are in its local memory.
// It cycles through them one chunk at a time, so that a sample can end on time.
class StreamLoad {
public:
    struct Shape {
        Members members;
        int caches = 8;                // All the `a` arrays together are this many times the caches.
        std::optional<int> numa_node;  // By default, each member's own node.
        double memory_share = 1;       // The fraction of the probe's memory budget to use.
    };
    StreamLoad(const Bench& bench, Team& team, const Shape& shape);

    // Starts a new operation with the fastest kernel for it. With a `window` of 0 it takes the first kernel
    // without a trial.
    void start(StreamOp op, const Members& members, double window);
    // Moves one chunk on the calling member's thread, and returns its bytes.
    double advance(std::size_t member);
    // Bytes per second of those members together.
    double rate(const Members& members, double seconds);
    // Checks all that was stored since `start`. Throws ProbeFailure.
    void verify();

    // Whether the arrays of those members are so small that the result may be cache bandwidth rather than
    // memory bandwidth.
    bool fits_cache(const Members& members) const;
    bool is_on(int numa_node) const;
    Scalars details() const;

private:
    struct alignas(128) ThreadArrays {
        std::unique_ptr<Buffer> buffer;
        std::size_t next = 0;
        std::size_t stored = 0;
    };
    StreamArrays chunk_of(const ThreadArrays& own, std::size_t chunk) const;
    void restart(StreamOp op);

    const Bench& bench_;
    Team& team_;
    Members members_;
    std::int64_t cache_bytes_;
    std::size_t chunks_ = 0;
    std::vector<ThreadArrays> arrays_;
    StreamOp op_ = StreamOp::triad;
    StreamKernel kernel_;
    double scalar_ = 2;
};

}  // namespace assay::suite
