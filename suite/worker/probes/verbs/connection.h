#pragma once

#include <infiniband/verbs.h>

#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {

template <class Handle>
using Owned = std::unique_ptr<Handle, int (*)(Handle*)>;

struct Port {
    std::shared_ptr<ibv_context> context;
    std::string device;
    std::uint8_t number;
    ibv_port_attr attributes;

    std::string name() const { return fmt::format("{}:{}", device, number); }
};

// By a name such as mlx5_0:1. Throws ProbeFailure.
Port open_port(const std::string& name);

struct ConnectionShape {
    int queue_pairs = 1;
    std::size_t area_bytes = 0;
    // Allows the adapter's writes to memory to be reordered. Without this, many CPUs reach only a fraction of
    // the line rate. With it, the arrival of one word of a message does not imply that the others have arrived.
    bool relaxed_ordering = false;
};

// Reliable queue pairs to the other rank of a pair, with one registered buffer at each end.
class Connection {
public:
    static constexpr int depth = 128;

    // Collective. Throws ProbeFailure on both ends.
    Connection(const Ranks& pair, const Port& port, const ConnectionShape& shape);

    Words outbox() const { return buffer_.as<std::uint64_t>().first(shape_.area_bytes / 8); }
    Words inbox() const {
        return buffer_.as<std::uint64_t>().subspan(shape_.area_bytes / 8, shape_.area_bytes / 8);
    }
    int queue_pairs() const { return shape_.queue_pairs; }
    Scalars details() const;

    // `count` messages of `bytes` each, in consecutive slots of the buffer. They start at slot `first` and wrap
    // around after `slots`.
    struct Batch {
        std::size_t bytes = 0;
        int count = 1;
        int first = 0;
        int slots = 1;
        std::size_t base = 0;  // Where slot 0 begins.

        std::size_t offset(int message) const { return base + (first + message) % slots * bytes; }
    };

    // In the calls from here on, the peer cannot be notified of a failure, so they throw std::runtime_error,
    // which ends the job. A write or a send goes from the local outbox to the peer's inbox. A read goes from
    // the peer's outbox to the local inbox. A batch is posted with one call, and only its last request is
    // signalled.
    void post(int queue_pair, ibv_wr_opcode operation, const Batch& batch);
    void post_receives(int queue_pair, const Batch& batch);
    // Processes the completions that are available, without waiting.
    void poll();
    int unfinished_batches(int queue_pair) const { return queues_[queue_pair].batches; }
    int unfinished_receives(int queue_pair) const { return queues_[queue_pair].receives; }
    void await_batches();
    void await_receives();

private:
    struct Queue {
        Owned<ibv_qp> handle{nullptr, ibv_destroy_qp};
        int batches = 0, receives = 0;
    };
    struct Address;

    void create();
    Queue make_queue();
    void connect();
    void connect_queue(Queue& queue, const Address& theirs, std::uint32_t their_number);

    const Ranks& pair_;
    Port port_;
    ConnectionShape shape_;
    int gid_ = 0;
    std::uint32_t inline_bytes_ = 64;
    int reads_in_flight_ = 1;
    Buffer buffer_;
    Owned<ibv_pd> domain_{nullptr, ibv_dealloc_pd};
    Owned<ibv_mr> region_{nullptr, ibv_dereg_mr};
    Owned<ibv_cq> completions_{nullptr, ibv_destroy_cq};
    std::vector<Queue> queues_;
    std::uint64_t their_buffer_ = 0;
    std::uint32_t their_key_ = 0;
};

}  // namespace assay::suite
