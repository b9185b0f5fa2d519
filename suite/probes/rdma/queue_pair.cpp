#include "suite/probes/rdma/queue_pair.h"

#include <netinet/in.h>
#include <sys/resource.h>

namespace assay {
namespace {

constexpr int remote_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

// Queues and buffers are all pinned memory, so a low limit can fail any of these calls.
void expect(bool succeeded, const char* what, const Port& port) {
    if (succeeded) return;
    const std::error_code error = last_error();
    rlimit locked{};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    if (locked.rlim_cur != RLIM_INFINITY &&
        (error == std::errc::not_enough_memory || error == std::errc::operation_not_permitted)) {
        throw ProbeFailure(Cause::misconfigured,
                           fmt::format("cannot {}: the memlock limit is only {}; raise it with ulimit -l", what,
                                       scaled_bytes(static_cast<std::int64_t>(locked.rlim_cur))));
    }
    throw ProbeFailure(Cause::misconfigured,
                       fmt::format("cannot {} on {}: {}", what, port.name(), error.message()));
}

// RoCE v2 on an IPv4 address is what routed fabrics use; a link-local address works only within one switch.
int choose_gid(const Port& port) {
    int best = 0;
    for (int index = 0, best_score = -1; index < port.attributes.gid_tbl_len; ++index) {
        ibv_gid_entry entry{};
        if (ibv_query_gid_ex(port.context.get(), port.number, index, &entry, 0) != 0) continue;
        const bool ipv4 = entry.gid.global.subnet_prefix == 0 && entry.gid.raw[10] == 0xFF;
        const int score = entry.gid_type != IBV_GID_TYPE_ROCE_V2 ? 0
                          : ipv4                                 ? 3
                          : entry.gid.raw[0] != 0xFE             ? 2
                                                                 : 1;
        if (score > best_score) std::tie(best, best_score) = std::pair(index, score);
    }
    return best;
}

}  // namespace

std::vector<Port> linked_ports() {
    std::vector<Port> ports;
    int count = 0;
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(&count),
                                                                       ibv_free_device_list);
    for (ibv_device* device : std::span(devices.get(), count)) {
        ibv_context* opened = device->transport_type == IBV_TRANSPORT_IB ? ibv_open_device(device) : nullptr;
        if (opened == nullptr) continue;
        const std::shared_ptr<ibv_context> context(opened, ibv_close_device);
        ibv_device_attr attributes{};
        ibv_query_device(opened, &attributes);
        for (std::uint8_t number = 1; number <= attributes.phys_port_cnt; ++number) {
            Port port{context, device->name, number, {}};
            if (ibv_query_port(opened, number, &port.attributes) == 0 && port.attributes.state > IBV_PORT_DOWN)
                ports.push_back(port);
        }
    }
    if (ports.empty()) {
        throw ProbeFailure(Cause::driver_missing,
                           "libibverbs can open no InfiniBand or RoCE port with a link; are ib_uverbs and its "
                           "providers there?");
    }
    std::ranges::sort(ports, {}, &Port::name);
    return ports;
}

QueuePair::QueuePair(const Ranks& pair, const Port& port)
    : pair_(pair), port_(port), gid_(choose_gid(port)), buffer_(2 * area_bytes, Pages::huge, -1) {
    pair.together([this] { create(); });
    connect();
}

void QueuePair::create() {
    if (port_.attributes.state != IBV_PORT_ACTIVE) {
        throw ProbeFailure(Cause::misconfigured,
                           port_.name() + " has a link but is not active: no subnet manager is running");
    }
    ibv_context* context = port_.context.get();
    domain_.reset(ibv_alloc_pd(context));
    expect(domain_ != nullptr, "make a protection domain", port_);
    region_.reset(ibv_reg_mr(domain_.get(), outbox().data(), 2 * area_bytes, remote_access));
    expect(region_ != nullptr, "register memory", port_);
    for (Owned<ibv_cq>* queue : {&sent_, &received_}) {
        queue->reset(ibv_create_cq(context, 2 * depth, nullptr, nullptr, 0));
        expect(*queue != nullptr, "make a completion queue", port_);
    }
    // Small messages go inside the request where the device allows, which saves it a read of memory.
    for (const std::uint32_t bytes : {64U, 0U}) {
        ibv_qp_init_attr wanted{.send_cq = sent_.get(),
                                .recv_cq = received_.get(),
                                .cap = {depth, 2 * depth, 1, 1, bytes},
                                .qp_type = IBV_QPT_RC};
        queues_.reset(ibv_create_qp(domain_.get(), &wanted));
        inline_bytes_ = bytes;
        if (queues_) break;
    }
    expect(queues_ != nullptr, "make a queue pair", port_);
    ibv_device_attr device{};
    ibv_query_device(context, &device);
    reads_in_flight_ = std::min({16, device.max_qp_rd_atom, device.max_qp_init_rd_atom});
}

void QueuePair::connect() {
    struct Address {
        ibv_gid gid;
        std::uint64_t buffer;
        std::uint32_t key, number;
        std::uint16_t lid;
        ibv_mtu mtu;
        int reads;
    } mine{{},
           reinterpret_cast<std::uintptr_t>(outbox().data()),
           region_->rkey,
           queues_->qp_num,
           port_.attributes.lid,
           port_.attributes.active_mtu,
           reads_in_flight_};
    ibv_query_gid(port_.context.get(), port_.number, gid_, &mine.gid);
    const Address theirs = pair_.trade(mine);
    their_buffer_ = theirs.buffer;
    their_key_ = theirs.key;
    const auto reads = static_cast<std::uint8_t>(std::min(mine.reads, theirs.reads));

    pair_.together([&] {
        if (mine.mtu != theirs.mtu) {
            throw ProbeFailure(Cause::misconfigured,
                               fmt::format("the RDMA MTU is {} on {} and {} at the other end", 128 << mine.mtu,
                                           port_.name(), 128 << theirs.mtu));
        }
        ibv_qp_attr to{.path_mtu = mine.mtu,
                       .dest_qp_num = theirs.number,
                       .qp_access_flags = remote_access,
                       .ah_attr = {.dlid = theirs.lid, .port_num = port_.number},
                       .max_rd_atomic = reads,
                       .max_dest_rd_atomic = reads,
                       .min_rnr_timer = 1,
                       .port_num = port_.number,
                       .timeout = 15,
                       .retry_cnt = 7,
                       .rnr_retry = 7};
        if (port_.attributes.link_layer == IBV_LINK_LAYER_ETHERNET ||
            (port_.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0) {
            to.ah_attr.is_global = 1;
            to.ah_attr.grh = {
                .dgid = theirs.gid, .sgid_index = static_cast<std::uint8_t>(gid_), .hop_limit = 64};
        }
        const auto move = [&](ibv_qp_state state, int fields) {
            to.qp_state = state;
            errno = ibv_modify_qp(queues_.get(), &to, IBV_QP_STATE | fields);
            expect(errno == 0, "connect a queue pair", port_);
        };
        move(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
        move(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        move(IBV_QPS_RTS,
             IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    });
    // A path that is dead, or too narrow for a whole packet, shows here, where both ends can still be told.
    pair_.together([&] {
        try {
            post(IBV_WR_RDMA_WRITE, 8 * kib);
            await_posts(0);
        } catch (const std::runtime_error& error) {
            throw ProbeFailure(Cause::peer_lost, error.what());
        }
    });
}

Scalars QueuePair::details() const {
    return {{"gid_index", gid_},
            {"mtu", 128 << port_.attributes.active_mtu},
            {"link_layer", port_.attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE" : "InfiniBand"}};
}

void QueuePair::post(ibv_wr_opcode operation, std::size_t bytes, int count, int slots) {
    const bool reads = operation == IBV_WR_RDMA_READ;
    const auto ours = reinterpret_cast<std::uintptr_t>((reads ? inbox() : outbox()).data());
    // Only the first `count` of these are filled and used: clearing the rest would show in a latency.
    std::array<ibv_sge, depth> pieces;
    std::array<ibv_send_wr, depth> requests;
    for (int i = 0; i < count; ++i) {
        const std::size_t offset = i % slots * bytes;
        pieces[i] = {ours + offset, static_cast<std::uint32_t>(bytes), region_->lkey};
        requests[i] = {.next = i + 1 < count ? &requests[i + 1] : nullptr,
                       .sg_list = &pieces[i],
                       .num_sge = 1,
                       .opcode = operation};
        requests[i].wr.rdma = {their_buffer_ + (reads ? 0 : area_bytes) + offset, their_key_};
        if (!reads && bytes <= inline_bytes_) requests[i].send_flags |= IBV_SEND_INLINE;
    }
    requests[count - 1].send_flags |= IBV_SEND_SIGNALED;
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(queues_.get(), requests.data(), &refused) != 0)
        throw std::runtime_error(port_.name() + " refused a request");
    ++unfinished_;
}

void QueuePair::post_receives(std::size_t bytes, int count, int slots) {
    for (int i = 0; i < count; ++i) {
        ibv_sge piece{reinterpret_cast<std::uintptr_t>(inbox().data()) + i % slots * bytes,
                      static_cast<std::uint32_t>(bytes), region_->lkey};
        ibv_recv_wr request{.sg_list = &piece, .num_sge = 1};
        ibv_recv_wr* refused = nullptr;
        if (ibv_post_recv(queues_.get(), &request, &refused) != 0)
            throw std::runtime_error(port_.name() + " refused a receive");
    }
}

int QueuePair::poll(ibv_cq* queue, int most) {
    std::array<ibv_wc, 16> completions;
    const int count = ibv_poll_cq(queue, std::min<int>(most, completions.size()), completions.data());
    if (count < 0) throw std::runtime_error(port_.name() + " cannot be polled");
    for (const ibv_wc& completion : std::span(completions).first(count)) {
        if (completion.status == IBV_WC_SUCCESS) continue;
        throw std::runtime_error(
            fmt::format("a transfer on {} failed: {}", port_.name(), ibv_wc_status_str(completion.status)));
    }
    return count;
}

void QueuePair::await_posts(int outstanding) {
    while (unfinished_ > outstanding) unfinished_ -= poll(sent_.get(), unfinished_);
}

void QueuePair::await_receives(int count) {
    while (count > 0) count -= poll(received_.get(), count);
}

}  // namespace assay
