#pragma once

#include <infiniband/verbs.h>

#include "suite/harness/buffer.h"
#include "suite/probes/ranks/traffic.h"

namespace assay {

template <class Handle>
using Owned = std::unique_ptr<Handle, int (*)(Handle*)>;

struct Port {
    std::shared_ptr<ibv_context> context;
    std::string device;
    std::uint8_t number;
    ibv_port_attr attributes;

    std::string name() const { return fmt::format("{}:{}", device, number); }
};

// The InfiniBand and RoCE ports that have a link, by name. Throws ProbeFailure if there is none.
std::vector<Port> linked_ports();

// A reliable connection to the other rank of a pair, with one registered buffer at each end.
class QueuePair {
public:
    static constexpr int depth = 128;
    static constexpr std::size_t area_bytes = mib;

    // Collective. Throws ProbeFailure on both ends.
    QueuePair(const Ranks& pair, const Port& port);

    Words outbox() const { return buffer_.as<std::uint64_t>().first(area_bytes / 8); }
    Words inbox() const { return buffer_.as<std::uint64_t>().subspan(area_bytes / 8, area_bytes / 8); }
    Scalars details() const;

    // From here on a failure cannot be told to the other end, so it throws std::runtime_error and ends the job.
    // A write or a send goes from our outbox to their inbox; a read, from their outbox to our inbox.
    // `count` requests are posted with one call, to successive slots, and only the last is signalled.
    void post(ibv_wr_opcode operation, std::size_t bytes, int count = 1, int slots = 1);
    void post_receives(std::size_t bytes, int count, int slots);
    // Until no more than `outstanding` posts are unfinished.
    void await_posts(int outstanding);
    void await_receives(int count);

private:
    void create();
    void connect();
    int poll(ibv_cq* queue, int most);

    const Ranks& pair_;
    Port port_;
    int gid_ = 0;
    std::uint32_t inline_bytes_ = 0;
    int reads_in_flight_ = 1;
    Buffer buffer_;
    Owned<ibv_pd> domain_{nullptr, ibv_dealloc_pd};
    Owned<ibv_mr> region_{nullptr, ibv_dereg_mr};
    Owned<ibv_cq> sent_{nullptr, ibv_destroy_cq}, received_{nullptr, ibv_destroy_cq};
    Owned<ibv_qp> queues_{nullptr, ibv_destroy_qp};
    std::uint64_t their_buffer_ = 0;
    std::uint32_t their_key_ = 0;
    int unfinished_ = 0;
};

}  // namespace assay
