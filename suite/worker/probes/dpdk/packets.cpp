// Ethernet frames through DPDK, adding cores at each end for as long as that raises the rate. The rate counts
// the frames that arrived intact while the senders ran at full speed. Loss is the fraction of sent frames that
// did not arrive.
#include <rte_lcore.h>

#include <latch>

#include "suite/worker/harness/saturation.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/dpdk/port.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

constexpr std::array<std::size_t, 6> frame_sizes{64, 128, 256, 512, 1024, 1518};

struct FrameCounts {
    double sent = 0;
    double refused = 0;  // Offered to a queue that was full.
    double arrived = 0;
    double seconds = 0;
};

// A port, and the cores that may drive it: one for each queue, nearest first.
struct PortLoad {
    const Ranks& pair;
    PacketPort& port;
    std::vector<Cpu> cores;
    bool has_queue_for_each_core;
};

// Runs `task` on the first `count` cores. Core 0 uses this thread, the only one that may call MPI. Both ends
// start when all their threads are ready, so that no frame arrives at a queue that is not yet polled.
void on_cores(const PortLoad& load, std::size_t count, const std::function<void(std::size_t)>& task) {
    std::latch ready(static_cast<std::ptrdiff_t>(count) - 1);
    std::atomic<bool> started = false;
    std::vector<std::jthread> threads;
    for (std::size_t core = 1; core < count; ++core) {
        threads.emplace_back([&, core] {
            pin_to({load.cores[core]});
            rte_thread_register();  // Gives it a cache in the packet pools.
            ready.count_down();
            while (!started) continue;
            task(core);
            rte_thread_unregister();
        });
    }
    ready.wait();
    MPI_Barrier(load.pair.comm());
    started = true;
    task(0);
}

FrameCounts offer_frames(const PortLoad& load, std::size_t cores, double seconds) {
    std::atomic<std::uint64_t> all_sent = 0;
    std::atomic<std::uint64_t> all_offered = 0;
    double start = 0;
    on_cores(load, cores, [&](std::size_t core) {
        const double own_start = now();
        if (core == 0) start = own_start;
        std::uint64_t sent = 0;
        std::uint64_t offered = 0;
        for (; now() < own_start + seconds + (sent == 0 ? 2 : 0); offered += PacketPort::burst)
            sent += load.port.send_burst(core);
        all_sent += sent;
        all_offered += offered;
    });
    const FrameCounts flood{.sent = static_cast<double>(all_sent),
                            .refused = static_cast<double>(all_offered - all_sent),
                            .seconds = now() - start};
    MPI_Send(&flood, sizeof flood, MPI_BYTE, 1, 4, load.pair.comm());
    return flood;
}

// The NIC spreads frames over all its queues, so a core polls several while there are fewer cores.
std::uint64_t poll_queues(PacketPort& port, std::size_t core, std::size_t cores) {
    std::uint64_t count = 0;
    for (std::size_t queue = core; queue < port.queues(); queue += cores) count += port.receive(queue);
    return count;
}

FrameCounts count_frames(const PortLoad& load, std::size_t cores, double seconds) {
    // How long to wait for more frames after the last one arrived.
    const double timeout = load.pair.bench().resources().emulated ? 0.2 : 0.01;
    FrameCounts flood;
    MPI_Request end = MPI_REQUEST_NULL;
    MPI_Irecv(&flood, sizeof flood, MPI_BYTE, 0, 4, load.pair.comm(), &end);
    std::atomic<bool> ended = false;
    std::atomic<std::uint64_t> all_arrived = 0;
    std::vector<double> spans(cores);
    on_cores(load, cores, [&](std::size_t core) {
        const double start = now();
        double last_arrival = start;
        double last_news = start;
        for (std::uint64_t arrived = 0;;) {
            // Read before the poll, so that a thread that was descheduled looks once more before it gives up.
            const bool over = ended;
            const double time = now();
            if (const std::uint64_t count = poll_queues(load.port, core, cores); count > 0) {
                arrived += count;
                last_arrival = last_news = time;
            } else if (over) {
                if (arrived > 0) all_arrived += std::exchange(arrived, 0);
                if (static_cast<double>(all_arrived) >= flood.sent || time > last_news + timeout) break;
            } else {
                last_news = time;
                int done = 0;
                if (core == 0 && time > start + seconds) MPI_Test(&end, &done, MPI_STATUS_IGNORE);
                if (done != 0) ended = true;
            }
        }
        spans[core] = last_arrival - start;
    });
    flood.arrived = static_cast<double>(all_arrived);
    flood.seconds = std::max(flood.seconds, std::ranges::max(spans));
    return flood;
}

// One window. Both ends get the receiver's count.
FrameCounts flood_port(const PortLoad& load, std::size_t bytes, std::size_t cores, double seconds) {
    const Ranks& pair = load.pair;
    load.port.begin_series(bytes);
    const FrameCounts mine = (pair.rank() == 0 ? offer_frames : count_frames)(load, cores, seconds);
    const FrameCounts theirs = pair.trade(mine);
    pair.check(unless_intact(load.port.intact(), "a frame"));
    return pair.rank() == 0 ? theirs : mine;
}

// DPDK polls, so its cores always look busy. The test is CPU-bound if the rate was still rising with all cores
// in use, or if the path carried every frame that they could offer. The virtual device is never marked, because
// it has no link that could be mistaken for slow.
bool is_cpu_bound(const PortLoad& load, const Saturation& found, const FrameCounts& all) {
    const double line_rate = load.port.line_rate();
    if (load.pair.bench().job().dpdk_nics.empty() || found.count < load.port.queues() ||
        (line_rate > 0 && all.arrived / all.seconds > 0.95 * line_rate))
        return false;
    const bool took_all = all.arrived >= 0.999 * (all.sent + all.refused);
    return took_all || (found.still_rising && load.has_queue_for_each_core);
}

std::array<Measurement, 2> rate_and_loss(const PortLoad& load, std::size_t bytes, Budget budget) {
    const Ranks& pair = load.pair;
    const double start = now();
    constexpr std::size_t trials = 8;
    const double trial_seconds = pair.agree(std::max(0.002, budget.seconds / 3 / trials));
    const Saturation found = saturate({1, load.port.queues(), trials}, [&](std::size_t cores) {
        const FrameCounts flood = flood_port(load, bytes, cores, trial_seconds);
        return flood.arrived / flood.seconds;
    });
    budget.seconds -= now() - start;

    const double window = pair.agree(std::max(budget.window, budget.seconds / 12));
    FrameCounts all;
    Measurement rate{.metric = "packet-rate", .unit = Unit::ops_per_second, .headline = bytes == 64};
    rate.samples = pair.sample(budget, [&] {
        const FrameCounts flood = flood_port(load, bytes, found.count, window);
        all = {all.sent + flood.sent, all.refused + flood.refused, all.arrived + flood.arrived,
               all.seconds + flood.seconds};
        return flood.arrived / flood.seconds;
    });
    if (all.arrived == 0)
        throw ProbeFailure(Cause::misconfigured, fmt::format("no {}-byte frame arrives", bytes));
    // One sample: the median of windows would hide a burst of loss.
    Measurement loss{.metric = "loss",
                     .unit = Unit::ratio,
                     .better = Better::lower,
                     .samples = {1 - all.arrived / all.sent}};
    rate.details["cores"] = loss.details["cores"] = static_cast<std::int64_t>(found.count);
    if (is_cpu_bound(load, found, all)) rate.mark(Mark::cpu_bound);
    return {rate, loss};
}

Measurement frame_round_trip(const Ranks& pair, PacketPort& port, std::size_t bytes, const Budget& budget) {
    port.begin_series(bytes);
    bool lost = false;
    const auto trips = [&](int count) {
        for (int step = pair.rank(), end = step + 2 * count; step < end && !lost; ++step) {
            const auto progress = [&] { return step % 2 == 0 ? port.send_one() : port.receive_one(); };
            // The clock is read only once the wait has grown long.
            double give_up = 0;
            for (unsigned polls = 1; progress() == 0 && !lost; ++polls) {
                if (polls % 4096 != 0) continue;
                if (give_up == 0) give_up = now() + 5;
                lost = now() > give_up;
            }
        }
    };
    Measurement m = time_trips(
        pair, budget, 1, trips, [](std::uint64_t /*seed*/) {},
        [&](std::uint64_t /*seed*/) { return port.intact(); });
    if (pair.sum(lost ? 1 : 0) > 0)
        throw ProbeFailure(Cause::peer_lost, fmt::format("a {}-byte frame was lost on an idle link", bytes));
    m.metric = "round-trip";
    m.headline = bytes == 64;
    return m;
}

// A switch port forwards nothing for a while after its link comes up.
void await_path(const Ranks& pair, PacketPort& port) {
    port.begin_series(64);
    bool heard = false;
    for (const double end = now() + 20; pair.agree(now() < end ? 1 : 0) != 0;) {
        port.send_one();
        for (const double pause = now() + 0.01; now() < pause;) heard = port.receive_one() > 0 || heard;
        if (pair.sum(heard ? 1 : 0) == 2) return;
    }
    throw ProbeFailure(Cause::misconfigured,
                       "both ports have a link, but no frame gets through; are they on one network?");
}

void measure_port(const Ranks& pair, const std::string& name, const std::string& subject, std::size_t queues,
                  double ports_left) {
    const std::vector<Cpu> cores = cores_near(pair, "sys/bus/pci/devices/" + name, queues);
    pin_to({cores.front()});
    PacketPort port(pair, name, queues);
    const PortLoad load{pair, port, cores, port.queues() == std::min(queues, pair.trade(queues))};
    await_path(pair, port);
    double left = ports_left * 2 * frame_sizes.size();
    for (const std::size_t bytes : frame_sizes) {
        const Measurement trip = frame_round_trip(pair, port, bytes, pair.bench().budget(left--));
        const auto [rate, loss] = rate_and_loss(load, bytes, pair.bench().budget(left--));
        for (Measurement m : {trip, rate, loss}) {
            m.subject = subject;
            m.params = {{"bytes", static_cast<std::int64_t>(bytes)}};
            m.details.merge(port.details());
            pair.emit(m);
        }
    }
}

// On a single machine, the NICs are listed in pairs that are cabled together, and each rank takes one NIC of
// every pair.
std::vector<std::string> own_nics(const Ranks& ranks) {
    const auto& lent = ranks.bench().job().dpdk_nics;
    if (ranks.spans_hosts()) return lent.at(ranks.host(ranks.rank()));
    std::vector<std::string> mine;
    for (const auto& [host, nics] : lent) {
        for (std::size_t i = ranks.rank(); i < nics.size(); i += 2) mine.push_back(nics[i]);
    }
    return mine;
}

}  // namespace

void probe_dpdk_packets(Bench& bench) {
    launch(bench, {.uses_nics = !bench.job().dpdk_nics.empty()}, [&](const Ranks& ranks) {
        DpdkPorts ports;
        const std::size_t cores = cores_near(ranks, {}, most_queues).size();
        ranks.together([&] { ports = start_dpdk(ranks, own_nics(ranks), cores); });
        ranks.for_each_pair([&](const Ranks& pair) {
            for (auto left = static_cast<double>(ports.names.size()); const std::string& name : ports.names) {
                const std::string subject = pair.spans_hosts() ? pair.subject(0, 1) + "/" + name : name;
                pair.contain_failure(subject, [&] { measure_port(pair, name, subject, ports.queues, left--); });
            }
        });
    });
}

}  // namespace assay::suite
