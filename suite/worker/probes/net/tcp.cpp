// TCP between two hosts, on the cores nearest the NIC. Every byte that arrives is compared with what was sent.
#include <linux/tcp.h>

#include <atomic>
#include <cmath>

#include "report/base/clock.h"
#include "report/stats/estimate.h"
#include "suite/worker/harness/cpu_meter.h"
#include "suite/worker/harness/saturation.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/net/endpoint.h"
#include "suite/worker/probes/net/tcp_pattern.h"

namespace assay::suite {
namespace {

Measurement time_round_trip(const Ranks& pair, const Descriptor& socket, std::size_t bytes,
                            const Budget& budget) {
    // During an exchange the peer cannot be notified, so a failure ends the job, and the supervisor reports the
    // reason.
    const auto complete = [&](ssize_t moved) {
        if (moved != static_cast<ssize_t>(bytes))
            throw std::runtime_error(link_failure("exchange a message").what());
    };
    std::vector<std::uint64_t> out(bytes / 8);
    std::vector<std::uint64_t> in(bytes / 8);
    Measurement m = ping_pong(
        pair, budget, 1, out, in, [&] { complete(send(socket.get(), out.data(), bytes, MSG_NOSIGNAL)); },
        [&](std::uint64_t /*count*/) { complete(recv(socket.get(), in.data(), bytes, MSG_WAITALL)); });
    m.metric = "round-trip";
    return m;
}

void round_trips(const Ranks& pair, const Endpoint& endpoint) {
    pin_to(endpoint.cores(1));
    const Descriptor socket = std::move(endpoint.connect_tcp(1).front());
    double shares = 4;
    for (const std::size_t bytes : {16384, 1024, 64}) {
        Measurement m = time_round_trip(pair, socket, bytes, pair.bench().budget(bytes == 64 ? 1 : shares--));
        m.subject = endpoint.subject(0, 1);
        m.headline = bytes == 64;
        m.details = endpoint.details();
        pair.emit(m);
    }
}

constexpr std::size_t most_streams = 128;
constexpr std::size_t single_stream_write = 256 * kib;

struct Load {
    std::array<std::size_t, 2> streams;  // The number of streams that each rank sends.
    std::size_t write_bytes = TcpPattern::longest;
    // Over loopback, both ends of a stream run on one CPU, whose cache then holds the data. Streams are
    // assigned to these CPUs round-robin.
    std::vector<Cpu> shared_cpus;
};

Load one_way(int sender, std::size_t streams, std::size_t write_bytes = TcpPattern::longest) {
    return {{sender == 0 ? streams : 0, sender == 1 ? streams : 0}, write_bytes};
}

// Senders write until their sockets are reset. The receiving end samples its own count of bytes. An object
// runs once.
class Streams {
public:
    Streams(const Ranks& pair, const Endpoint& endpoint, const Load& load)
        : pair_(pair), load_(load), usable_(endpoint.cores(most_streams)) {
        for (const int sender : {0, 1}) {
            if (load.streams.at(sender) > 0)
                (sender == pair.rank() ? outgoing_ : incoming_) = endpoint.connect_tcp(load.streams.at(sender));
        }
        pin_to(endpoint.cores(outgoing_.size() + incoming_.size()));
    }

    // Empty on an end that only sends.
    std::vector<double> samples(Budget budget) {
        return run([&] {
            next_rate(budget.seconds / 5);  // Slow start.
            budget.seconds *= 0.8;
            return sample(budget, [&] { return next_rate(budget.seconds / 10); });
        });
    }
    // The rate of one short window, the same on both ends.
    double trial(double seconds) {
        return pair_.sum(total(run([&] {
            next_rate(seconds / 3);
            return std::vector{next_rate(seconds * 2 / 3)};
        })));
    }

    std::int64_t retransmits() const { return retransmits_; }
    // The CPU use, as a fraction of all the cores that this end could have used.
    double cpu_share() const { return cpu_share_; }

private:
    std::vector<double> run(const std::function<std::vector<double>()>& watch_arrivals) {
        std::vector<double> rates;
        const CpuMeter meter(usable_);
        {
            std::vector<std::jthread> writers;
            writers.reserve(outgoing_.size());
            for (std::size_t i = 0; i < outgoing_.size(); ++i)
                writers.emplace_back(&Streams::write_to, this, i);
            if (!incoming_.empty()) rates = receive(watch_arrivals);
        }
        cpu_share_ = meter.share();
        pair_.rest();
        pair_.check(unless_intact(!changed_, "a TCP stream"));
        pair_.check(stalled_ ? std::optional(ProbeFailure(Cause::peer_lost, "a TCP stream stalled or broke"))
                             : std::nullopt);
        return rates;
    }

    std::vector<double> receive(const std::function<std::vector<double>()>& watch_arrivals) {
        std::vector<std::jthread> readers;
        readers.reserve(incoming_.size());
        for (std::size_t i = 0; i < incoming_.size(); ++i) readers.emplace_back(&Streams::read_from, this, i);
        std::vector<double> rates = watch_arrivals();
        over_ = true;
        // Wakes the reader of a stream that waits for a retransmission.
        for (const Descriptor& socket : incoming_) shutdown(socket.get(), SHUT_RD);
        readers.clear();
        const linger reset{1, 0};
        for (const Descriptor& socket : incoming_)
            setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        incoming_.clear();
        return rates;
    }

    void place(std::size_t stream) const {
        if (!load_.shared_cpus.empty()) pin_to({load_.shared_cpus[stream % load_.shared_cpus.size()]});
    }

    void write_to(std::size_t stream) {
        place(stream);
        const Descriptor& socket = outgoing_[stream];
        ssize_t sent = 0;
        for (std::uint64_t offset = 0;
             (sent = send(socket.get(), pattern_.at(offset), load_.write_bytes, MSG_NOSIGNAL)) > 0;)
            offset += sent;
        tcp_info info{};
        socklen_t size = sizeof info;
        getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
        retransmits_ += info.tcpi_total_retrans;
    }

    void read_from(std::size_t stream) {
        place(stream);
        const Descriptor& socket = incoming_[stream];
        std::vector<AlignedPage> pages(std::max(load_.write_bytes, single_stream_write) / sizeof(AlignedPage));
        const std::span buffer(reinterpret_cast<char*>(pages.data()), pages.size() * sizeof(AlignedPage));
        for (std::uint64_t offset = 0; !over_;) {
            const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), 0);
            if (count <= 0) {
                if (!over_) stalled_ = true;
                break;
            }
            if (!pattern_.matches(buffer.data(), count, offset)) changed_ = true;
            offset += count;
            arrived_ += count;
        }
    }

    // A window lasts until enough data has arrived that the size of one read does not affect the rate.
    double next_rate(double seconds) {
        // Without a minimum sleep, this loop would spin once its budget is spent, and its CPU time would be
        // counted as the load's.
        constexpr double shortest_sleep = 0.005;
        seconds = std::max(seconds, shortest_sleep);
        const double start = now();
        const std::int64_t before = arrived_;
        do {
            sleep_seconds(seconds);
        } while (arrived_ - before < mib && !stalled_);
        return static_cast<double>(arrived_ - before) / (now() - start);
    }

    const Ranks& pair_;
    Load load_;
    TcpPattern pattern_;
    std::vector<Cpu> usable_;
    double cpu_share_ = 0;
    std::vector<Descriptor> outgoing_, incoming_;
    std::atomic<std::int64_t> arrived_ = 0, retransmits_ = 0;
    std::atomic<bool> over_ = false, changed_ = false, stalled_ = false;
};

// During a burn-in, more threads would only take CPU time from the other loads, by a different amount in each
// round.
bool runs_beside_other_loads(const Ranks& pair) { return pair.bench().job().crowded; }

// Over loopback, a load that is to saturate the machine takes all its CPUs.
Load on_all_cpus(const Ranks& pair, Load load) {
    if (pair.spans_hosts() || runs_beside_other_loads(pair)) return load;
    load.shared_cpus = pair.bench().cpus();
    std::ranges::stable_partition(load.shared_cpus, [](const Cpu& cpu) { return cpu.id == cpu.core; });
    return load;
}

// Collective. The count of streams at which the rate from `sender` stops rising.
std::size_t saturating_streams(const Ranks& pair, const Endpoint& endpoint, int sender, double seconds) {
    // Bonds and switches hash each flow to one link, so fewer would fill them only by luck.
    constexpr std::size_t fewest_between_hosts = 8;
    if (runs_beside_other_loads(pair)) return fewest_between_hosts;
    // Clouds cap each flow, so a host with few cores may need more streams than it has cores.
    const std::size_t cores = pair.spans_hosts() ? endpoint.cores(most_streams).size()
                                                 : std::min(pair.bench().cpus().size(), most_streams);
    const std::size_t most = std::max({cores, pair.trade(cores), std::size_t{16}});
    const double end = now() + seconds;
    const double trials = pair.agree(std::clamp(std::floor(seconds / 0.06), 2.0, 12.0));
    double left = trials;
    return saturate({pair.spans_hosts() ? fewest_between_hosts : 1, most, static_cast<std::size_t>(trials)},
                    [&](std::size_t count) {
                        Streams streams(pair, endpoint, on_all_cpus(pair, one_way(sender, count)));
                        return streams.trial(std::max(0.03, (end - now()) / left--));
                    })
        .count;
}

enum class Count { fixed, searched };

void measure_load(const Ranks& pair, const Endpoint& endpoint, const Load& load, Count count, double shares) {
    Streams streams(pair, endpoint, count == Count::searched ? on_all_cpus(pair, load) : load);
    const bool both_ways = load.streams[0] > 0 && load.streams[1] > 0;
    const auto incoming = static_cast<std::int64_t>(load.streams.at(1 - pair.rank()));
    Measurement m{.metric = both_ways ? "two-way" : "one-way",
                  .subject = endpoint.subject(1 - pair.rank(), pair.rank()),
                  .params = {{"bytes", static_cast<std::int64_t>(load.write_bytes)},
                             {"streams", count == Count::fixed ? Scalar(incoming) : Scalar("auto")}},
                  .unit = Unit::bytes_per_second,
                  .headline = count == Count::searched && !both_ways,
                  .details = endpoint.details(),
                  .samples = streams.samples(pair.bench().budget(shares))};
    m.details["retransmits"] = pair.trade(streams.retransmits());
    const double cpu_share = std::max(streams.cpu_share(), pair.trade(streams.cpu_share()));
    // On a single machine, the two directions have the same subject.
    if (m.samples.empty() || (!pair.spans_hosts() && pair.rank() == 0)) return;
    if (count == Count::searched) m.details["streams"] = incoming;
    // Loopback is never marked CPU-bound: it has no link, and CPU speed is what it measures.
    if (count == Count::searched && pair.spans_hosts()) {
        m.details["cpu_share"] = std::round(cpu_share * 100) / 100;
        // A virtual NIC can be faster than the speed that it states.
        const double rate = median(m.samples);
        const bool fills_link = rate > 0.9 * endpoint.line_rate() && rate <= endpoint.line_rate();
        if (cpu_share > saturated_cpu_share && !fills_link) m.mark(Mark::cpu_bound);
    }
    pair.emit_own(m);
}

void stream_rates(const Ranks& pair, const Endpoint& endpoint) {
    const int directions = pair.spans_hosts() ? 2 : 1;
    // The time is divided into shares: two for a search, two for a headline result, and one for each other
    // result.
    double left = 2 + 6 * directions;
    const auto take = [&](double shares) { return std::exchange(left, left - shares) / shares; };
    Load both{};
    for (int sender = 0; sender < directions; ++sender) {
        measure_load(pair, endpoint, one_way(sender, 1, single_stream_write), Count::fixed, take(1));
        if (sender == 0) measure_load(pair, endpoint, one_way(sender, 1, 4 * kib), Count::fixed, take(1));
        measure_load(pair, endpoint, one_way(sender, 8, single_stream_write), Count::fixed, take(1));
        const std::size_t streams =
            saturating_streams(pair, endpoint, sender, pair.bench().budget(take(2)).seconds);
        measure_load(pair, endpoint, one_way(sender, streams), Count::searched, take(2));
        std::fill(both.streams.begin() + sender, both.streams.end(), streams);
    }
    measure_load(pair, endpoint, both, Count::searched, take(1));
}

// Switches hash each flow to one uplink, so with few flows the result would depend on hash collisions. The
// count is fixed, because all pairs in a round must put the same load on the fabric.
void each_way(const Ranks& pair) {
    constexpr std::size_t campaign_streams = 16;
    const Endpoint endpoint(pair, pair.rail_index());
    for (const int sender : {0, 1}) {
        Streams streams(pair, endpoint, one_way(sender, campaign_streams));
        const std::vector<double> samples = streams.samples(pair.bench().budget(2 - sender));
        if (pair.rank() == sender) continue;
        pair.emit_own({.metric = "one-way",
                       .subject = pair.subject(sender, 1 - sender),
                       .unit = Unit::bytes_per_second,
                       .samples = samples});
    }
}

// The benchmarks that score NIC settings. Higher is better in each of them.
void score_link(const Ranks& pair) {
    const Endpoint endpoint(pair, pair.rail_index());
    for (double left = 3; const auto& [metric, count] : {std::pair{"one-stream", 1}, {"streams", 16}}) {
        Streams streams(pair, endpoint, one_way(1, count));
        pair.emit({.metric = metric,
                   .unit = Unit::bytes_per_second,
                   .samples = streams.samples(pair.bench().budget(left--))});
    }
    pin_to(endpoint.cores(1));
    Measurement trips{.metric = "round-trip", .unit = Unit::ops_per_second};
    for (const double seconds :
         time_round_trip(pair, endpoint.connect_tcp(1).front(), 64, pair.bench().budget()).samples)
        trips.samples.push_back(1 / seconds);
    pair.emit(trips);
}

}  // namespace

void probe_tuning_network(Bench& bench) {
    launch(bench, {}, [](const Ranks& ranks) { ranks.for_listed_pairs(score_link); });
}

void probe_campaign_tcp(Bench& bench) {
    launch(bench, {}, [](const Ranks& ranks) { ranks.for_listed_pairs(each_way); });
}

void probe_tcp_latency(Bench& bench) { launch_endpoints(bench, round_trips); }
void probe_tcp_bandwidth(Bench& bench) { launch_endpoints(bench, stream_rates); }

}  // namespace assay::suite
