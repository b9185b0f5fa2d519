#pragma once

#include <rte_ethdev.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
#include <rte_udp.h>

#include "suite/worker/probes/ranks/ranks.h"

namespace assay::suite {

// 100 Gb/s of the smallest frames takes about this many cores, and some NICs spread over no more queues.
inline constexpr std::size_t most_queues = 16;

struct DpdkPorts {
    std::vector<std::string> names;
    std::size_t queues = 1;  // For each port: as many as there are cores and memory for.
};

// Starts DPDK in this process, with only these PCI devices; given none, with one end of a memif link.
// Throws ProbeFailure.
DpdkPorts start_dpdk(const Ranks& ranks, const std::vector<std::string>& addresses, std::size_t cores);

// Queues in each direction, carrying frames to and from the other rank of a pair. Sizes are on the wire, with
// the checksum and without the preamble.
//
// A NIC picks the receive queue from a hash of IP addresses and ports (RSS), and puts all other frames in its
// first. So frames are UDP over IPv4, and each send queue has flows of its own. Frames of one flow stay in
// order, which lets a receive queue tell a new frame from a repeated one by its number.
//
// Different threads may use different queues at once.
class PacketPort {
public:
    static constexpr std::uint16_t burst = 32;
    static constexpr std::size_t longest = 1518;
    static constexpr std::size_t flows_per_queue = 64;

    // Collective. Takes as many of `most` queues as both devices have. Throws ProbeFailure on both ends.
    PacketPort(const Ranks& pair, const std::string& name, std::size_t most);

    std::size_t queues() const { return queues_.size(); }
    // Both ends must call it the same number of times. Frames of earlier series are ignored afterwards.
    void begin_series(std::size_t bytes);
    // Offers a burst, spread over the queue's flows. Returns how many frames the queue took.
    std::uint16_t send_burst(std::size_t queue) { return send(queue, burst, flows_per_queue); }
    // Returns how many new frames have arrived.
    std::uint16_t receive(std::size_t queue);
    // For latency tests with one frame in flight. They use one flow, and mostly poll the queue where the last
    // frame arrived.
    std::uint16_t send_one() { return send(0, 1, 1); }
    std::uint16_t receive_one();

    bool intact() const { return std::ranges::all_of(queues_, &Queue::intact); }
    // In frames per second at the current frame size, or 0 if the driver reports no link speed.
    double line_rate() const;
    Scalars details() const;

private:
    static constexpr std::size_t most_flows = most_queues * flows_per_queue;
    using Frame = std::array<char, longest>;
    struct FlowHeader {
        rte_ipv4_hdr ip;
        rte_udp_hdr udp;
    };
    struct alignas(RTE_CACHE_LINE_SIZE) Queue {
        std::uint32_t sent = 0;
        bool intact = true;
        std::array<std::uint32_t, most_flows> newest{};
    };
    struct Stop {
        void operator()(const std::uint16_t* id) const;
    };
    void start_both(const Ranks& pair, std::size_t count, std::size_t most);
    void start(std::size_t count, std::size_t most);
    void await_link();
    std::uint16_t send(std::size_t queue, std::uint16_t count, std::size_t flows);

    std::uint16_t id_ = 0;
    int rank_;
    rte_eth_dev_info device_{};
    double bits_per_second_ = 0;
    rte_mempool* outgoing_ = nullptr;
    std::unique_ptr<std::uint16_t, Stop> running_;
    Frame expected_{};
    std::vector<FlowHeader> headers_;
    std::vector<Queue> queues_;
    std::size_t bytes_ = 0;
    std::uint32_t series_ = 0;
    std::size_t usual_queue_ = 0;
    std::size_t empty_polls_ = 0;
};

}  // namespace assay::suite
