#include "suite/worker/probes/verbs/connection.h"

#include <netinet/in.h>
#include <sys/resource.h>

namespace assay::suite {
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

Port open_port(const std::string& name) {
    int count = 0;
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(&count),
                                                                       ibv_free_device_list);
    const std::size_t colon = name.rfind(':');
    for (ibv_device* device : std::span(devices.get(), count)) {
        ibv_context* opened = device->name == name.substr(0, colon) ? ibv_open_device(device) : nullptr;
        if (opened == nullptr) continue;
        Port port{{opened, ibv_close_device},
                  device->name,
                  parse_number<std::uint8_t>(name.substr(colon + 1)).value_or(1),
                  {}};
        if (ibv_query_port(opened, port.number, &port.attributes) != 0 ||
            port.attributes.state <= IBV_PORT_DOWN)
            throw ProbeFailure(Cause::device_absent, name + " has no link");
        return port;
    }
    throw ProbeFailure(
        Cause::driver_missing,
        fmt::format("libibverbs cannot open {}; are ib_uverbs, its provider and /dev/infiniband present?",
                    name));
}

struct Connection::Address {
    ibv_gid gid;
    std::uint64_t buffer;
    std::uint32_t key;
    std::uint16_t lid;
    ibv_mtu mtu;
    int reads;
};

Connection::Connection(const Ranks& pair, const Port& port, const ConnectionShape& shape)
    : pair_(pair),
      port_(port),
      shape_(shape),
      gid_(choose_gid(port)),
      buffer_(static_cast<std::int64_t>(2 * shape.area_bytes), Pages::huge, -1) {
    pair.together([this] { create(); });
    connect();
}

void Connection::create() {
    if (port_.attributes.state != IBV_PORT_ACTIVE) {
        throw ProbeFailure(Cause::misconfigured,
                           port_.name() + " has a link but is not active: no subnet manager is running");
    }
    ibv_context* context = port_.context.get();
    domain_.reset(ibv_alloc_pd(context));
    expect(domain_ != nullptr, "create a protection domain", port_);
    // An optional flag: where the adapter or the kernel lacks it, it is ignored.
    const unsigned access = remote_access | (shape_.relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0);
    region_.reset(ibv_reg_mr(domain_.get(), outbox().data(), 2 * shape_.area_bytes, access));
    expect(region_ != nullptr, "register memory", port_);
    completions_.reset(ibv_create_cq(context, 2 * depth * shape_.queue_pairs, nullptr, nullptr, 0));
    expect(completions_ != nullptr, "create a completion queue", port_);
    for (int i = 0; i < shape_.queue_pairs; ++i) queues_.push_back(make_queue());
    ibv_device_attr device{};
    ibv_query_device(context, &device);
    reads_in_flight_ = std::min({16, device.max_qp_rd_atom, device.max_qp_init_rd_atom});
}

// Small messages are sent inline where the device allows it, which saves the adapter a memory read.
Connection::Queue Connection::make_queue() {
    Queue queue;
    for (const std::uint32_t bytes : {inline_bytes_, 0U}) {
        ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                                .recv_cq = completions_.get(),
                                .cap = {depth, depth, 1, 1, bytes},
                                .qp_type = IBV_QPT_RC};
        queue.handle.reset(ibv_create_qp(domain_.get(), &wanted));
        inline_bytes_ = bytes;
        if (queue.handle) break;
    }
    expect(queue.handle != nullptr, "create a queue pair", port_);
    return queue;
}

void Connection::connect() {
    Address mine{{},
                 reinterpret_cast<std::uintptr_t>(outbox().data()),
                 region_->rkey,
                 port_.attributes.lid,
                 port_.attributes.active_mtu,
                 reads_in_flight_};
    ibv_query_gid(port_.context.get(), port_.number, gid_, &mine.gid);
    const Address theirs = pair_.trade(mine);
    their_buffer_ = theirs.buffer;
    their_key_ = theirs.key;
    std::vector<std::uint32_t> their_numbers;
    their_numbers.reserve(queues_.size());
    for (const Queue& queue : queues_) their_numbers.push_back(pair_.trade(queue.handle->qp_num));

    pair_.together([&] {
        if (mine.mtu != theirs.mtu) {
            throw ProbeFailure(Cause::misconfigured,
                               fmt::format("the RDMA MTU is {} on {} and {} at the other end", 128 << mine.mtu,
                                           port_.name(), 128 << theirs.mtu));
        }
        for (std::size_t i = 0; i < queues_.size(); ++i) connect_queue(queues_[i], theirs, their_numbers[i]);
    });
    // A test write finds a dead path, or one whose MTU is too small, while both ends can still be notified.
    pair_.together([&] {
        try {
            for (int i = 0; i < queue_pairs(); ++i) post(i, IBV_WR_RDMA_WRITE, {8 * kib});
            await_batches();
        } catch (const std::runtime_error& error) {
            const bool is_link_local =
                port_.attributes.link_layer == IBV_LINK_LAYER_ETHERNET && mine.gid.raw[0] == 0xFE;
            if (!is_link_local) throw ProbeFailure(Cause::peer_lost, error.what());
            throw ProbeFailure(
                Cause::misconfigured,
                fmt::format(
                    "{}; this port has no IP address, so its traffic cannot cross a router. Give it one, or "
                    "leave it out with --ports",
                    error.what()));
        }
    });
}

void Connection::connect_queue(Queue& queue, const Address& theirs, std::uint32_t their_number) {
    const RdmaUse& use = pair_.bench().job().rdma;
    const auto reads = static_cast<std::uint8_t>(std::min(reads_in_flight_, theirs.reads));
    ibv_qp_attr to{.path_mtu = theirs.mtu,
                   .dest_qp_num = their_number,
                   .qp_access_flags = remote_access,
                   .ah_attr = {.dlid = theirs.lid,
                               .sl = static_cast<std::uint8_t>(use.service_level.value_or(0)),
                               .port_num = port_.number},
                   .max_rd_atomic = reads,
                   .max_dest_rd_atomic = reads,
                   .min_rnr_timer = 1,
                   .port_num = port_.number,
                   .timeout = 18,  // About 1 s per attempt, so that congestion is not mistaken for a dead link.
                   .retry_cnt = 7,
                   .rnr_retry = 7};
    if (port_.attributes.link_layer == IBV_LINK_LAYER_ETHERNET ||
        (port_.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0) {
        to.ah_attr.is_global = 1;
        to.ah_attr.grh = {.dgid = theirs.gid,
                          .sgid_index = static_cast<std::uint8_t>(gid_),
                          .hop_limit = 64,
                          .traffic_class = static_cast<std::uint8_t>(use.traffic_class.value_or(0))};
    }
    const auto move = [&](ibv_qp_state state, int fields) {
        to.qp_state = state;
        errno = ibv_modify_qp(queue.handle.get(), &to, IBV_QP_STATE | fields);
        expect(errno == 0, "connect a queue pair", port_);
    };
    move(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move(IBV_QPS_RTS,
         IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

Scalars Connection::details() const {
    const RdmaUse& use = pair_.bench().job().rdma;
    return {{"gid_index", gid_},
            {"mtu", 128 << port_.attributes.active_mtu},
            {"link_layer", port_.attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE" : "InfiniBand"},
            {"queue_pairs", shape_.queue_pairs},
            {"ordering", shape_.relaxed_ordering ? "relaxed" : "strict"},
            {"traffic_class", use.traffic_class.value_or(0)},
            {"service_level", use.service_level.value_or(0)}};
}

// A request's id is the index of its queue pair.
void Connection::post(int queue_pair, ibv_wr_opcode operation, const Batch& batch) {
    const bool reads = operation == IBV_WR_RDMA_READ;
    const auto ours = reinterpret_cast<std::uintptr_t>((reads ? inbox() : outbox()).data());
    // Only the first `batch.count` entries are filled and used. Initializing the rest would add to the measured
    // latency.
    std::array<ibv_sge, depth> pieces;
    std::array<ibv_send_wr, depth> requests;
    for (int i = 0; i < batch.count; ++i) {
        pieces[i] = {ours + batch.offset(i), static_cast<std::uint32_t>(batch.bytes), region_->lkey};
        requests[i] = {.wr_id = static_cast<std::uint64_t>(queue_pair),
                       .next = i + 1 < batch.count ? &requests[i + 1] : nullptr,
                       .sg_list = &pieces[i],
                       .num_sge = 1,
                       .opcode = operation};
        requests[i].wr.rdma = {their_buffer_ + (reads ? 0 : shape_.area_bytes) + batch.offset(i), their_key_};
        if (!reads && batch.bytes <= inline_bytes_) requests[i].send_flags |= IBV_SEND_INLINE;
    }
    requests[batch.count - 1].send_flags |= IBV_SEND_SIGNALED;
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(queues_[queue_pair].handle.get(), requests.data(), &refused) != 0)
        throw std::runtime_error(port_.name() + " refused a request");
    ++queues_[queue_pair].batches;
}

void Connection::post_receives(int queue_pair, const Batch& batch) {
    for (int i = 0; i < batch.count; ++i) {
        ibv_sge piece{reinterpret_cast<std::uintptr_t>(inbox().data()) + batch.offset(i),
                      static_cast<std::uint32_t>(batch.bytes), region_->lkey};
        ibv_recv_wr request{.wr_id = static_cast<std::uint64_t>(queue_pair), .sg_list = &piece, .num_sge = 1};
        ibv_recv_wr* refused = nullptr;
        if (ibv_post_recv(queues_[queue_pair].handle.get(), &request, &refused) != 0)
            throw std::runtime_error(port_.name() + " refused a receive");
    }
    queues_[queue_pair].receives += batch.count;
}

void Connection::poll() {
    std::array<ibv_wc, 16> finished;
    const int count = ibv_poll_cq(completions_.get(), finished.size(), finished.data());
    if (count < 0) throw std::runtime_error(port_.name() + " cannot be polled");
    for (const ibv_wc& completion : std::span(finished).first(count)) {
        if (completion.status != IBV_WC_SUCCESS) {
            throw std::runtime_error(
                fmt::format("a transfer on {} failed: {}", port_.name(), ibv_wc_status_str(completion.status)));
        }
        Queue& queue = queues_[completion.wr_id];
        --(completion.opcode == IBV_WC_RECV ? queue.receives : queue.batches);
    }
}

void Connection::await_batches() {
    for (const Queue& queue : queues_) {
        while (queue.batches > 0) poll();
    }
}

void Connection::await_receives() {
    for (const Queue& queue : queues_) {
        while (queue.receives > 0) poll();
    }
}

}  // namespace assay::suite
