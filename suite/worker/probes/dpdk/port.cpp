#include "suite/worker/probes/dpdk/port.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_version.h>
#include <sched.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "tuning/host/root.h"

namespace assay::suite {
namespace {

// Identifies a frame. The rest of the payload is a fixed pattern.
struct Stamp {
    std::uint32_t series = 0;
    std::uint32_t number = 0;
};

constexpr std::size_t ip_place = sizeof(rte_ether_hdr);
constexpr std::size_t udp_place = ip_place + sizeof(rte_ipv4_hdr);
constexpr std::size_t stamp_place = udp_place + sizeof(rte_udp_hdr);
constexpr std::size_t pattern_place = stamp_place + sizeof(Stamp);
// 198.18.0.0/15 is reserved for benchmarks (RFC 2544). Each rank has one half.
constexpr std::uint32_t benchmark_network = (198U << 24U) | (18U << 16U);
constexpr std::uint16_t first_source_port = 49152;
constexpr std::uint16_t discard_port = 9;
constexpr std::uint16_t descriptors = 1024;

// A queue holds its descriptors' buffers, and its core a cache of them.
unsigned pool_buffers(std::size_t queues) { return 2048 * static_cast<unsigned>(queues + 1) - 1; }
// For DPDK itself, and for each port's two pools.
std::int64_t memory_mib(std::size_t ports, std::size_t queues) {
    return static_cast<std::int64_t>(32 + std::max<std::size_t>(ports, 1) * (20 + 12 * queues));
}

void require(int result, const char* what) {
    if (result < 0)
        throw ProbeFailure(Cause::misconfigured,
                           fmt::format("DPDK cannot {}: {}", what, rte_strerror(-result)));
}

// A port is started again for each partner. Its pools stay, as a driver may keep buffers until it is closed.
rte_mempool* packet_pool(const char* use, std::uint16_t port, std::size_t queues) {
    const std::string name = fmt::format("{}{}", use, port);
    rte_mempool* pool = rte_mempool_lookup(name.c_str());
    for (const int node : {rte_eth_dev_socket_id(port), SOCKET_ID_ANY}) {
        if (pool == nullptr)
            pool = rte_pktmbuf_pool_create(name.c_str(), pool_buffers(queues), 256, 0,
                                           RTE_MBUF_DEFAULT_BUF_SIZE, node);
    }
    if (pool == nullptr) throw ProbeFailure(Cause::resources, "DPDK has no memory for its packets");
    return pool;
}

std::array<char, PacketPort::longest> frame_between(const rte_ether_addr& from, const rte_ether_addr& to) {
    std::array<char, PacketPort::longest> frame{};
    for (std::size_t i = pattern_place; i < frame.size(); ++i)
        frame[i] = static_cast<char>((i * 0x9E3779B97F4A7C15ULL) >> 56U);
    const rte_ether_hdr header{to, from, rte_cpu_to_be_16(RTE_ETHER_TYPE_IPV4)};
    std::memcpy(frame.data(), &header, sizeof header);
    return frame;
}

// Flows differ in their source address too, as some NICs hash on addresses alone.
rte_ipv4_hdr ip_header(int sender, std::size_t flow, std::size_t bytes) {
    const auto address = [](int rank, std::size_t host) {
        return rte_cpu_to_be_32(static_cast<std::uint32_t>(benchmark_network + rank * 0x10000U + host));
    };
    rte_ipv4_hdr header{};
    header.version_ihl = RTE_IPV4_VHL_DEF;
    header.total_length = rte_cpu_to_be_16(static_cast<std::uint16_t>(bytes - RTE_ETHER_CRC_LEN - ip_place));
    header.time_to_live = 1;  // Routers do not forward it.
    header.next_proto_id = IPPROTO_UDP;
    header.src_addr = address(sender, 1 + flow);
    header.dst_addr = address(1 - sender, 1);
    header.hdr_checksum = rte_ipv4_cksum(&header);
    return header;
}

// A checksum of 0 means none.
rte_udp_hdr udp_header(std::size_t flow, std::size_t bytes) {
    rte_udp_hdr header{};
    header.src_port = rte_cpu_to_be_16(static_cast<std::uint16_t>(first_source_port + flow));
    header.dst_port = rte_cpu_to_be_16(discard_port);
    header.dgram_len = rte_cpu_to_be_16(static_cast<std::uint16_t>(bytes - RTE_ETHER_CRC_LEN - udp_place));
    return header;
}

void prefill(rte_mempool* /*pool*/, void* frame, void* buffer, unsigned /*index*/) {
    std::memcpy(static_cast<char*>(static_cast<rte_mbuf*>(buffer)->buf_addr) + RTE_PKTMBUF_HEADROOM, frame,
                PacketPort::longest);
}

}  // namespace

DpdkPorts start_dpdk(const Ranks& ranks, const std::vector<std::string>& addresses, std::size_t cores) {
    const fs::path folder = ranks.bench().job_file().parent_path();
    setenv("RUNTIME_DIRECTORY", folder.c_str(), 1);
    std::vector<std::string> words{"assay", "--no-telemetry", "--log-level=error",
                                   fmt::format("--lcores=0@{}", sched_getcpu()),
                                   fmt::format("--file-prefix=rank{}", ranks.rank())};
    const auto free_pages = Root().number("sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages");
    // On a single machine, both ranks share the same memory.
    const int sharers = ranks.spans_hosts() ? 1 : 2;
    const std::int64_t huge_mib = 2 * free_pages.value_or(0);
    // Without an IOMMU a NIC needs huge pages, so using huge pages has priority over having more queues.
    const bool huge = !addresses.empty() && huge_mib >= memory_mib(addresses.size(), 1);
    const std::int64_t spare_mib = (huge ? huge_mib : ranks.bench().memory_budget() / mib) / sharers;
    std::size_t queues = std::bit_floor(std::clamp<std::size_t>(cores, 1, most_queues));
    while (queues > 1 && memory_mib(addresses.size(), queues) > spare_mib) queues /= 2;
    const std::int64_t needed_mib = memory_mib(addresses.size(), queues);
    if (huge) {
        words.emplace_back("--in-memory");
    } else {
        words.insert(words.end(), {"--no-huge", "--no-shconf", "-m", std::to_string(needed_mib)});
    }
    for (const std::string& address : addresses) words.push_back("--allow=" + address);
    if (addresses.empty()) {
        words.emplace_back("--no-pci");
        words.push_back(fmt::format("--vdev=net_memif0,role={},socket-abstract=no,socket={}/memif",
                                    ranks.rank() == 0 ? "server" : "client", folder.string()));
    }
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    // DPDK's log explains a failure better than its error number. The stream is used until the process ends.
    const fs::path log = folder / fmt::format("dpdk{}.log", ranks.rank());
    rte_openlog_stream(std::fopen(log.c_str(), "we"));
    if (rte_eal_init(static_cast<int>(words.size()), arguments.data()) < 0) {
        const std::string why = rte_strerror(rte_errno);
        throw ProbeFailure(Cause::misconfigured,
                           fmt::format("DPDK cannot start ({}): {}", why,
                                       shorten(join(split(try_read_file(log).value_or(""), "\n"), "; "), 300)));
    }
    return {addresses.empty() ? std::vector<std::string>{"net_memif0"} : addresses, queues};
}

void PacketPort::Stop::operator()(const std::uint16_t* id) const { rte_eth_dev_stop(*id); }

PacketPort::PacketPort(const Ranks& pair, const std::string& name, std::size_t most) : rank_(pair.rank()) {
    pair.together([&] {
        if (rte_eth_dev_get_port_by_name(name.c_str(), &id_) != 0) {
            throw ProbeFailure(Cause::driver_missing,
                               fmt::format("DPDK has no driver for {}, or its IOMMU group is shared", name));
        }
        require(rte_eth_dev_info_get(id_, &device_), "query the port");
    });
    const std::size_t on_device = std::min(device_.max_rx_queues, device_.max_tx_queues);
    const std::size_t own = std::min(most, on_device);
    const std::size_t count = std::bit_floor(std::max<std::size_t>(std::min(own, pair.trade(own)), 1));
    try {
        start_both(pair, count, most);
    } catch (const ProbeFailure&) {
        // An SR-IOV virtual function can advertise more queues than its host allows.
        if (count == 1) throw;
        running_.reset();
        start_both(pair, 1, most);
    }
    pair.together([&] { await_link(); });
    rte_ether_addr mine{};
    rte_eth_macaddr_get(id_, &mine);
    const rte_ether_addr theirs = pair.trade(mine);
    expected_ = frame_between(theirs, mine);
    auto frame = frame_between(mine, theirs);
    rte_mempool_obj_iter(outgoing_, prefill, frame.data());
}

void PacketPort::start_both(const Ranks& pair, std::size_t count, std::size_t most) {
    // In turn, as a memif client needs its server to be listening.
    for (const int rank : {0, 1}) {
        pair.together([&] {
            if (pair.rank() == rank) start(count, most);
        });
    }
    queues_.resize(count);
}

void PacketPort::start(std::size_t count, std::size_t most) {
    rte_eth_conf settings{};
    // A device without RSS, such as memif, spreads frames in its own way, or not at all.
    const std::uint64_t hashes = device_.flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP);
    if (count > 1 && hashes != 0) {
        settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings.rx_adv_conf.rss_conf.rss_hf = hashes;
    }
    const auto queues = static_cast<std::uint16_t>(count);
    require(rte_eth_dev_configure(id_, queues, queues, &settings), "configure the port");
    std::uint16_t inward = descriptors;
    std::uint16_t outward = descriptors;
    require(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &inward, &outward), "size the queues");
    const auto node = static_cast<unsigned>(SOCKET_ID_ANY);
    // The next partner may have more queues than this one.
    outgoing_ = packet_pool("out", id_, most);
    rte_mempool* incoming = packet_pool("in", id_, most);
    for (std::uint16_t queue = 0; queue < queues; ++queue) {
        require(rte_eth_rx_queue_setup(id_, queue, inward, node, nullptr, incoming), "create a queue");
        require(rte_eth_tx_queue_setup(id_, queue, outward, node, nullptr), "create a queue");
    }
    require(rte_eth_dev_start(id_), "start the port");
    running_.reset(&id_);
}

void PacketPort::await_link() {
    for (const double end = now() + 20; now() < end; usleep(10000)) {
        rte_eth_link link{};
        if (rte_eth_link_get_nowait(id_, &link) != 0 || link.link_status != RTE_ETH_LINK_UP) continue;
        if (link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN) bits_per_second_ = link.link_speed * 1e6;
        return;
    }
    throw ProbeFailure(Cause::device_absent, "the port has no link");
}

double PacketPort::line_rate() const {
    constexpr std::size_t preamble_and_gap = 20;
    return bits_per_second_ / static_cast<double>(8 * (bytes_ + preamble_and_gap));
}

void PacketPort::begin_series(std::size_t bytes) {
    ++series_;
    for (Queue& queue : queues_) queue = {.intact = queue.intact};
    if (std::exchange(bytes_, bytes) == bytes) return;
    headers_.clear();
    for (std::size_t flow = 0; flow < queues() * flows_per_queue; ++flow)
        headers_.push_back({ip_header(rank_, flow, bytes), udp_header(flow, bytes)});
}

std::uint16_t PacketPort::send(std::size_t queue, std::uint16_t count, std::size_t flows) {
    static_assert(ip_place + sizeof(FlowHeader) == stamp_place);
    std::array<rte_mbuf*, burst> frames{};
    if (rte_pktmbuf_alloc_bulk(outgoing_, frames.data(), count) != 0) return 0;
    Stamp stamp{series_, queues_[queue].sent};
    const FlowHeader* headers = &headers_[queue * flows_per_queue];
    const auto length = static_cast<std::uint16_t>(bytes_ - RTE_ETHER_CRC_LEN);
    for (rte_mbuf* frame : std::span(frames).first(count)) {
        ++stamp.number;
        frame->pkt_len = frame->data_len = length;
        char* data = rte_pktmbuf_mtod(frame, char*);
        // `flows` is a power of two.
        std::memcpy(data + ip_place, &headers[stamp.number & (flows - 1)], sizeof(FlowHeader));
        std::memcpy(data + stamp_place, &stamp, sizeof stamp);
    }
    const std::uint16_t taken = rte_eth_tx_burst(id_, static_cast<std::uint16_t>(queue), frames.data(), count);
    if (taken < count) rte_pktmbuf_free_bulk(frames.data() + taken, count - taken);
    queues_[queue].sent += taken;
    return taken;
}

std::uint16_t PacketPort::receive(std::size_t queue) {
    std::array<rte_mbuf*, burst> frames{};
    const std::uint16_t count = rte_eth_rx_burst(id_, static_cast<std::uint16_t>(queue), frames.data(), burst);
    const std::size_t length = bytes_ - RTE_ETHER_CRC_LEN;
    Queue& state = queues_[queue];
    std::uint16_t fresh = 0;
    for (const rte_mbuf* frame : std::span(frames).first(count)) {
        const char* data = rte_pktmbuf_mtod(frame, const char*);
        // Ignore the switch's own frames, and late frames of an earlier series.
        if (frame->data_len < pattern_place || std::memcmp(data, expected_.data(), ip_place) != 0) continue;
        rte_udp_hdr udp{};
        Stamp stamp;
        std::memcpy(&udp, data + udp_place, sizeof udp);
        std::memcpy(&stamp, data + stamp_place, sizeof stamp);
        const auto flow = static_cast<std::uint16_t>(rte_be_to_cpu_16(udp.src_port) - first_source_port);
        if (udp.dst_port != rte_cpu_to_be_16(discard_port) || flow >= most_flows || stamp.series != series_ ||
            stamp.number <= state.newest[flow])
            continue;
        state.intact =
            state.intact && frame->data_len >= length &&
            std::memcmp(data + pattern_place, &expected_[pattern_place], length - pattern_place) == 0;
        state.newest[flow] = stamp.number;
        ++fresh;
    }
    if (count > 0) rte_pktmbuf_free_bulk(frames.data(), count);
    return fresh;
}

std::uint16_t PacketPort::receive_one() {
    if (const std::uint16_t count = receive(usual_queue_); count > 0 || ++empty_polls_ % 64 != 0) return count;
    // Poll one other queue occasionally. Polling all of them would add latency to every round trip.
    const std::size_t other = empty_polls_ / 64 % queues();
    const std::uint16_t count = receive(other);
    if (count > 0) usual_queue_ = other;
    return count;
}

Scalars PacketPort::details() const {
    return {{"library", rte_version()},
            {"pages", rte_eal_has_hugepages() != 0 ? "huge" : "small"},
            {"driver", device_.driver_name},
            {"queues", std::ssize(queues_)}};
}

}  // namespace assay::suite
