#pragma once

#include <array>

#include "suite/worker/probes/gpu_context/device.h"

// The interface between the probes and NCCL. Like Device, it has a real implementation and a simulated one.
namespace assay::suite {

enum class Operation { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, send_receive };
constexpr auto names(Operation) {
    return std::array{"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "send-receive"};
}

using CommunicatorId = std::array<char, 128>;

class Communicator {
public:
    virtual ~Communicator() = default;
    // Queues the operation. `items` is the size of the larger buffer. The root of a broadcast is rank 0. In
    // send-receive, each rank sends to the next.
    virtual void run(Operation operation, const float* in, float* out, std::size_t items,
                     StreamId stream_id) = 0;

    // Call `error` and `abort` from a thread other than the one that waits for the GPU. A network error is
    // reported only by `error`.
    virtual std::optional<ProbeFailure> error() = 0;
    // Ends its kernels and its connections. Nothing may be called after it.
    virtual void abort() = 0;
};

CommunicatorId new_communicator_id();
// Returns once all the ranks have joined, so each needs a thread of its own.
std::unique_ptr<Communicator> join_ranks(Device& device, const CommunicatorId& point, int rank, int ranks);
std::string collectives_library();

}  // namespace assay::suite
