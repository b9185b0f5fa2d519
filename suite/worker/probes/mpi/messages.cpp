// Open MPI between two ranks: neighbouring cores of a node, or neighbouring hosts of a group.
#include "suite/worker/harness/buffer.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

constexpr std::int64_t largest_message = 4 * mib;

void move_near_the_fabric(const Ranks& pair) {
    for (const std::string& port : pair.bench().job().rdma.ports) {
        if (!port.empty()) return pin_to(cores_near(pair, "sys/class/infiniband/" + RailEnd{port}.device(), 1));
    }
}

void latencies(const Ranks& pair) {
    move_near_the_fabric(pair);
    const Scalars transport = mpi_transport(pair);
    const int peer = 1 - pair.rank();
    const auto sizes = pair.bench().sizes({kib, 64 * kib}, 8, largest_message);
    for (double shares = static_cast<double>(sizes.size()) + 1; const std::int64_t size : sizes) {
        const auto bytes = static_cast<int>(size);
        std::vector<std::uint64_t> out(bytes / 8);
        std::vector<std::uint64_t> in(bytes / 8);
        Measurement m = ping_pong(
            pair, bytes == 8 ? pair.bench().headline_budget() : pair.bench().budget(shares--), 0.5, out, in,
            [&] { MPI_Send(out.data(), bytes, MPI_BYTE, peer, 0, pair.comm()); },
            [&](std::uint64_t /*count*/) {
                MPI_Recv(in.data(), bytes, MPI_BYTE, peer, 0, pair.comm(), MPI_STATUS_IGNORE);
            });
        m.metric = "half-round-trip";
        m.headline = bytes == 8;
        m.details = transport;
        pair.emit(m);
    }
}

struct Flow {
    const char* metric;
    int bytes;
    int window;
};

// A window of messages from one buffer into one buffer, then an acknowledgement, as OSU's and Intel's
// benchmarks send them. All of a window's messages are the same, so the order in which they land does not
// matter.
Measurement stream_messages(const Ranks& pair, const Flow& flow, const Budget& budget) {
    const std::string_view metric = flow.metric;
    const bool sends = pair.rank() == 0 || metric == "two-way";
    const bool receives = pair.rank() == 1 || metric == "two-way";
    const std::size_t words = flow.bytes / 8;
    const Buffer out_memory(flow.bytes, Pages::huge, -1);
    const Buffer in_memory(flow.bytes, Pages::huge, -1);
    const Words out = out_memory.as<std::uint64_t>().first(sends ? words : 0);
    const Words in = in_memory.as<std::uint64_t>().first(receives ? words : 0);
    std::vector<MPI_Request> requests(2 * static_cast<std::size_t>(flow.window), MPI_REQUEST_NULL);
    const int peer = 1 - pair.rank();
    const auto rounds = [&](int count) {
        for (int round = 0; round < count; ++round) {
            for (int i = 0; receives && i < flow.window; ++i)
                MPI_Irecv(in.data(), flow.bytes, MPI_BYTE, peer, 0, pair.comm(), &requests[i]);
            for (int i = 0; sends && i < flow.window; ++i) {
                MPI_Isend(out.data(), flow.bytes, MPI_BYTE, peer, 0, pair.comm(), &requests[flow.window + i]);
            }
            MPI_Waitall(2 * flow.window, requests.data(), MPI_STATUSES_IGNORE);
            MPI_Barrier(pair.comm());
        }
    };
    const bool counts_messages = metric == "message-rate";
    const double work = flow.window * (counts_messages ? 1.0 : flow.bytes) * (metric == "two-way" ? 2 : 1);
    return {.metric = flow.metric,
            .params = {{"bytes", flow.bytes}},
            .unit = counts_messages ? Unit::ops_per_second : Unit::bytes_per_second,
            .headline = metric == "one-way" && flow.bytes == mib,
            .samples = time_stream(pair, budget, out, in, work, rounds)};
}

void bandwidths(const Ranks& pair) {
    move_near_the_fabric(pair);
    const Scalars transport = mpi_transport(pair);
    // Over TCP, or in an emulator, a whole window of large messages could outlast the budget.
    const bool is_slow =
        std::get<std::string>(transport.at("transport")) == "tcp" || pair.bench().resources().emulated;
    const auto most_bytes = static_cast<std::int64_t>(pair.agree(is_slow ? 4 : 256)) * mib;
    const auto flow_of = [&](const char* metric, std::int64_t bytes) {
        return Flow{metric, static_cast<int>(bytes),
                    static_cast<int>(std::min<std::int64_t>(64, most_bytes / bytes))};
    };
    std::vector<Flow> flows;
    if (!pair.bench().job().headline_only) flows = {flow_of("message-rate", 8), flow_of("two-way", mib)};
    for (const std::int64_t bytes : pair.bench().sizes({4 * kib, 64 * kib}, mib, largest_message))
        flows.push_back(flow_of("one-way", bytes));
    for (double shares = static_cast<double>(flows.size()) + 1; const Flow& flow : flows) {
        Measurement m = stream_messages(
            pair, flow,
            &flow == &flows.back() ? pair.bench().headline_budget() : pair.bench().budget(shares--));
        m.details = transport;
        pair.emit(m);
    }
}

}  // namespace

void probe_mpi_latency(Bench& bench) { launch_pairs(bench, {}, latencies); }
void probe_mpi_bandwidth(Bench& bench) { launch_pairs(bench, {}, bandwidths); }

}  // namespace assay::suite
