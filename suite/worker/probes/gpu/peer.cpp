// Every ordered pair of GPUs in turn. For A>B, A's copy engines write B's memory, read it, and do both at once;
// and one thread of A follows a chain of loads through it. Then all the GPUs write at once. Every byte is
// checked.
#include "suite/worker/probes/gpu/latency.h"

namespace assay::suite {
namespace {

struct Peer {
    GpuContext& context;
    Region sent, received;
    Cycle cycle;
    cuda::Word seed = 0;

    void new_pattern() {
        context.fill(sent, seed = GpuContext::new_seed());
        context.device().wait();
    }
    void check_copy_of(const Peer& source) {
        context.verify(received, source.seed, "after a copy between GPUs");
    }
    // Uses this GPU's copy engines.
    void copy(const Peer& to, const Peer& source, StreamId stream_id) const {
        context.device().copy(to.received.as(), source.sent.as(), sent.bytes, stream_id);
    }
};

struct PeerCopy {
    const char* metric;
    bool writes, reads;
};
constexpr std::array peer_copies{PeerCopy{"bandwidth", true, false}, PeerCopy{"read", false, true},
                                 PeerCopy{"both-ways", true, true}};

std::vector<double> copy_rates(Peer& from, Peer& to, const PeerCopy& copy, const Budget& budget) {
    const Work work = [&] {
        if (copy.writes) from.copy(to, from, StreamId::main);
        if (copy.reads) from.copy(from, to, StreamId::side);
    };
    const int count = repeats(budget.window, from.context.warm_up(work));
    return sample(budget, [&] {
        if (copy.writes) from.new_pattern();
        if (copy.reads) to.new_pattern();
        const double seconds = from.context.timed(count, work);
        if (copy.writes) to.check_copy_of(from);
        if (copy.reads) from.check_copy_of(to);
        return static_cast<double>(from.sent.bytes) * (copy.writes && copy.reads ? 2 : 1) * count / seconds;
    });
}

void measure_pair(Bench& bench, Peer& from, Peer& to, const std::string& subject, double seconds) {
    if (!from.context.device().reach(to.context.info()))
        throw ProbeFailure(Cause::not_applicable,
                           "these GPUs have no peer-to-peer access to each other's memory");
    // A copy is direct only if both GPUs have enabled peer access.
    to.context.device().reach(from.context.info());
    const Budget budget = bench.budget_of(seconds / (peer_copies.size() + 1));
    for (const PeerCopy& copy : peer_copies) {
        bench.emit({.metric = copy.metric,
                    .subject = subject,
                    .unit = Unit::bytes_per_second,
                    .details = {{"buffer_bytes", from.sent.bytes}},
                    .samples = copy_rates(from, to, copy, budget)});
    }
    bench.emit({.metric = "latency", .subject = subject, .samples = to.cycle.chase(from.context, budget)});
}

// Each GPU writes to the GPU one position ahead, then two ahead, and so on, so that every link is used.
double rate_of_all(const GpuContexts& contexts, std::vector<Peer>& peers) {
    constexpr int copies = 16;
    const std::size_t count = peers.size();
    double seconds = 0;
    for (std::size_t shift = 1; shift < count; ++shift) {
        on_each(contexts, [&](std::size_t i) { peers[i].new_pattern(); });
        seconds += seconds_together(contexts, [&](std::size_t i) {
            const Work work = [&] { peers[i].copy(peers[(i + shift) % count], peers[i], StreamId::main); };
            return contexts[i]->device().timed(copies, work, Start::at_once);
        });
        on_each(contexts, [&](std::size_t i) { peers[(i + shift) % count].check_copy_of(peers[i]); });
    }
    return static_cast<double>(peers.front().sent.bytes * copies * count * (count - 1)) / seconds;
}

// Without NVLink, a sample of the usual size would take minutes on eight GPUs.
std::int64_t peer_buffer_bytes(const GpuContexts& contexts, const Job& job) {
    std::int64_t bytes = job.has_nvlink ? 256 * mib : 32 * mib;
    for (const auto& context : contexts) bytes = context->size_of(bytes, 16);
    return bytes;
}

}  // namespace

void probe_gpu_peer(Bench& bench) {
    const GpuContexts contexts = open_gpus(bench);
    if (contexts.size() < 2) throw ProbeFailure(Cause::not_applicable, "it needs two GPUs");
    const std::int64_t bytes = peer_buffer_bytes(contexts, bench.job());
    std::vector<Peer> peers;
    for (const auto& context : contexts)
        peers.push_back({*context, context->allocate(bytes), context->allocate(bytes), Cycle(*context)});

    const auto pairs = static_cast<double>(peers.size() * (peers.size() - 1));
    const double each = 0.85 * bench.seconds_left() / pairs;
    bool all_worked = true;
    for (Peer& from : peers) {
        for (Peer& to : peers) {
            if (&from == &to) continue;
            const std::string subject = Subject::pair(from.context.info().uuid, to.context.info().uuid);
            try {
                measure_pair(bench, from, to, subject, each);
            } catch (const ProbeFailure& failure) {
                record_failure(bench, failure, subject);
                all_worked = false;
            }
        }
    }
    if (!all_worked) return;
    bench.emit({.metric = "all-at-once",
                .unit = Unit::bytes_per_second,
                .details = {{"buffer_bytes", bytes}, {"gpus", std::ssize(peers)}},
                .samples = sample(bench.budget(), [&] { return rate_of_all(contexts, peers); })});
}

}  // namespace assay::suite
