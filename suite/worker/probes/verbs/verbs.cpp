// RDMA on each rail, to the corresponding port of the other host, or in loopback on a single machine. As in
// perftest, the latency of a write or a send is half a ping-pong, and that of a read is the whole round trip.
#include <sys/resource.h>

#include <atomic>

#include "suite/worker/harness/team.h"
#include "suite/worker/probes/verbs/connection.h"

namespace assay::suite {
namespace {

// One queue pair cannot saturate a fast port, and a switch routes each queue pair over only one of its uplinks.
constexpr int flows = 16;
constexpr std::size_t headline_bytes = mib;
constexpr std::size_t largest_bytes = 8 * mib;

struct Operation {
    const char* latency;
    const char* bandwidth;
    ibv_wr_opcode code;
};
constexpr std::array operations{Operation{"write-latency", "write-bandwidth", IBV_WR_RDMA_WRITE},
                                Operation{"read-latency", "read-bandwidth", IBV_WR_RDMA_READ},
                                Operation{"send-latency", "send-bandwidth", IBV_WR_SEND}};

// Uses a separate connection with strict ordering, so that a receive that is still posted cannot take the next
// series' data.
Measurement latency(const Ranks& pair, const Port& port, ibv_wr_opcode operation, std::size_t bytes,
                    const Budget& budget) {
    Connection link(pair, port, {.area_bytes = 64 * kib});
    const Words out = link.outbox().first(bytes / 8);
    const Words in = link.inbox().first(bytes / 8);
    const auto send = [&] {
        link.post(0, operation, {bytes});
        link.await_batches();
    };
    const auto reads = [&](int count) {
        for (int i = 0; i < count && pair.rank() == 0; ++i) send();
    };
    constexpr int spare_receives = 16;
    const auto receive = [&](std::uint64_t count) {
        if (operation == IBV_WR_RDMA_WRITE) {
            // The last word is the last to land.
            while (std::atomic_ref(in.back()).load(std::memory_order_acquire) != count) continue;
        } else {
            while (link.unfinished_receives(0) == spare_receives) link.poll();
            link.post_receives(0, {bytes});
        }
    };
    if (operation == IBV_WR_SEND) link.post_receives(0, {bytes, spare_receives});
    Measurement m =
        operation == IBV_WR_RDMA_READ
            ? time_trips(
                  pair, budget, 1, reads, [&](std::uint64_t seed) { fill_words(out, seed); },
                  [&](std::uint64_t seed) { return pair.rank() != 0 || words_match(in, seed); }, Sides::one)
            : ping_pong(pair, budget, 0.5, out, in, send, receive);
    m.details = link.details();
    return m;
}

// Batches of about 1 MiB, or of 16 small messages, with every queue pair kept busy.
class Flood {
public:
    Flood(const Ranks& pair, Connection& link, ibv_wr_opcode operation, std::size_t bytes)
        : pair_(pair),
          link_(link),
          operation_(operation),
          bytes_(bytes),
          per_batch_(static_cast<int>(std::clamp<std::size_t>(mib / bytes, 1, 16))),
          // An emulated link would take minutes over a large batch on each.
          per_round_(static_cast<int>(pair.agree(pair.bench().resources().emulated ? 1 : link.queue_pairs()))),
          slots_(std::min(per_batch_ * per_round_, static_cast<int>(link.outbox().size_bytes() / bytes))) {}

    // Samples a rate, counting `work_each` for each message.
    std::vector<double> sample(double work_each, const Budget& budget) {
        const bool gives = (pair_.rank() == 0) != (operation_ == IBV_WR_RDMA_READ);
        const std::size_t words = slots_ * bytes_ / 8;
        const auto rounds = [this](int count) {
            if (pair_.rank() == 0) post(count * per_round_);
            if (pair_.rank() == 1 && operation_ == IBV_WR_SEND) receive(count * per_round_);
        };
        return time_stream(pair_, budget, link_.outbox().first(gives ? words : 0),
                           link_.inbox().first(gives ? 0 : words), per_round_ * per_batch_ * work_each, rounds,
                           operation_ == IBV_WR_SEND ? Sides::both : Sides::one);
    }

private:
    Connection::Batch batch(int number) const {
        return {bytes_, per_batch_, number % slots_ * per_batch_ % slots_, slots_};
    }

    // A batch goes to the next queue pair that has room, so that one on a congested path does not delay the
    // others. Sends are strictly round-robin, because the receiver must know where to expect them.
    void post(int batches) {
        const int most_unfinished = bytes_ * per_batch_ < mib ? 4 : 2;
        for (int number = 0; number < batches;) {
            if (link_.unfinished_batches(turn_) < most_unfinished) {
                link_.post(turn_, operation_, batch(number++));
            } else {
                link_.poll();
                if (operation_ == IBV_WR_SEND) continue;
            }
            turn_ = (turn_ + 1) % link_.queue_pairs();
        }
        link_.await_batches();
    }

    void receive(int batches) {
        for (int number = 0; number < batches; ++number) {
            while (link_.unfinished_receives(turn_) + per_batch_ > Connection::depth) link_.poll();
            link_.post_receives(turn_, batch(number));
            turn_ = (turn_ + 1) % link_.queue_pairs();
        }
        link_.await_receives();
    }

    const Ranks& pair_;
    Connection& link_;
    ibv_wr_opcode operation_;
    std::size_t bytes_;
    int per_batch_, per_round_, slots_;
    int turn_ = 0;
};

Measurement rate(const Ranks& pair, Connection& link, ibv_wr_opcode operation, std::size_t bytes,
                 const Budget& budget) {
    const bool counts_messages = bytes == 8;
    return {.unit = counts_messages ? Unit::ops_per_second : Unit::bytes_per_second,
            .details = link.details(),
            .samples = Flood(pair, link, operation, bytes)
                           .sample(counts_messages ? 1 : static_cast<double>(bytes), budget)};
}

// Linux's usual memlock limit of 8 MiB is too small for the largest size.
std::size_t area_that_can_be_locked(const Ranks& pair) {
    rlimit locked{};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    return pair.sum(locked.rlim_cur < 4 * largest_bytes ? 1 : 0) > 0 ? headline_bytes : largest_bytes;
}

void measure_rail(const Ranks& pair, const RailEnd& end) {
    Port port;
    pair.together([&] { port = open_port(end.port); });
    const auto emit = [&](Measurement m, const char* metric, std::size_t bytes, bool headline) {
        m.metric = metric;
        m.subject = end.subject;
        m.params = {{"bytes", static_cast<std::int64_t>(bytes)}};
        m.headline = headline;
        m.details.insert(end.details.begin(), end.details.end());
        pair.emit(m);
    };
    const std::size_t area = area_that_can_be_locked(pair);
    std::vector<std::size_t> sizes{4 * kib, 64 * kib, headline_bytes};
    if (area > headline_bytes) sizes.push_back(area);
    auto left = static_cast<double>(operations.size() * (2 + sizes.size()) + 1);

    for (const Operation& operation : operations) {
        for (const std::size_t bytes : {8, 1024}) {
            emit(latency(pair, port, operation.code, bytes, pair.bench().budget(left--)), operation.latency,
                 bytes, operation.code == IBV_WR_RDMA_WRITE && bytes == 8);
        }
    }
    Connection link(pair, port, {flows, area, true});
    emit(rate(pair, link, IBV_WR_RDMA_WRITE, 8, pair.bench().budget(left--)), "message-rate", 8, false);
    for (const Operation& operation : operations) {
        for (const std::size_t bytes : sizes) {
            emit(rate(pair, link, operation.code, bytes, pair.bench().budget(left--)), operation.bandwidth,
                 bytes, operation.code == IBV_WR_RDMA_WRITE && bytes == headline_bytes);
        }
    }
}

// A write moves data one way, and a read the other. New queue pairs for each take new paths.
void write_and_read(const Ranks& pair) {
    const RailEnd end{pair.bench().job().rdma.ports.at(pair.rail_index())};
    Port port;
    pair.together([&] {
        if (end.port.empty()) throw ProbeFailure(Cause::device_absent, "its port has no link");
        port = open_port(end.port);
    });
    pin_to(cores_near(pair, "sys/class/infiniband/" + end.device(), 1));
    for (const int sender : {0, 1}) {
        Connection link(pair, port, {flows, headline_bytes, true});
        Measurement m = rate(pair, link, sender == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, headline_bytes,
                             pair.bench().budget(2 - sender));
        m.metric = "one-way";
        m.subject = pair.subject(sender, 1 - sender);
        pair.emit(m);
    }
}

}  // namespace

void probe_campaign_rdma(Bench& bench) {
    launch(bench, {}, [](const Ranks& ranks) { ranks.for_listed_pairs(write_and_read); });
}

// RoCE's addresses belong to the machine's own network namespace.
void probe_rdma_verbs(Bench& bench) {
    launch_pairs(bench, {.uses_nics = true}, [](const Ranks& pair) {
        for_each_rail(pair, [&](const RailEnd& end) { measure_rail(pair, end); });
    });
}

}  // namespace assay::suite
