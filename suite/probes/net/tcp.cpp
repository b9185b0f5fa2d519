// TCP between two hosts, on the cores nearest the NIC. Every byte that arrives is compared with what was sent.
#include <linux/tcp.h>

#include <atomic>

#include "suite/harness/team.h"
#include "suite/probes/net/endpoint.h"
#include "suite/probes/ranks/traffic.h"

namespace assay {
namespace {

void round_trips(const Ranks& pair, const Endpoint& endpoint) {
    pin_to(endpoint.cores(1));
    const Descriptor socket = endpoint.connect_tcp();
    // In mid-exchange the other end cannot be told; it ends the job, and its supervisor says why.
    const auto complete = [](ssize_t moved, std::size_t bytes) {
        if (moved != static_cast<ssize_t>(bytes))
            throw std::runtime_error(link_failure("exchange a message").what());
    };
    double shares = 4;
    for (const std::size_t bytes : {16384, 1024, 64}) {
        std::vector<std::uint64_t> out(bytes / 8);
        std::vector<std::uint64_t> in(bytes / 8);
        Measurement m = ping_pong(
            pair, pair.bench().budget(bytes == 64 ? 1 : shares--), 1, out, in,
            [&] { complete(send(socket.get(), out.data(), bytes, MSG_NOSIGNAL), bytes); },
            [&](std::uint64_t /*count*/) {
                complete(recv(socket.get(), in.data(), bytes, MSG_WAITALL), bytes);
            });
        m.metric = "round-trip";
        m.subject = endpoint.subject(0, 1);
        m.headline = bytes == 64;
        m.details = endpoint.details();
        pair.emit(m);
    }
}

// The stream repeats after a length that is no multiple of any segment or write, and that fits a core's cache.
class Pattern {
public:
    static constexpr std::size_t period = 8 * 8191;
    static constexpr std::size_t longest = 256 * kib;

    Pattern() : words_((period + longest) / 8) {
        fill_words(Words(words_).first(period / 8), 1);
        for (std::size_t i = period / 8; i < words_.size(); ++i) words_[i] = words_[i - period / 8];
    }
    const char* at(std::uint64_t offset) const {
        return reinterpret_cast<const char*>(words_.data()) + offset % period;
    }
    bool matches(const char* data, std::size_t bytes, std::uint64_t offset) const {
        for (std::size_t done = 0; done < bytes; done += period) {
            if (std::memcmp(data + done, at(offset), std::min(period, bytes - done)) != 0) return false;
        }
        return true;
    }

private:
    std::vector<std::uint64_t> words_;
};

struct Load {
    const char* metric;
    std::size_t streams;
    std::size_t write_bytes;
    int sender;  // A rank, or -1 for both.
};

// Senders write until their sockets are reset. The receiving end samples its own count of bytes.
class Streams {
public:
    Streams(const Ranks& pair, const Endpoint& endpoint, const Load& load) : pair_(pair), load_(load) {
        for (const int sender : {0, 1}) {
            if (load.sender != sender && load.sender != -1) continue;
            for (std::size_t i = 0; i < load.streams; ++i)
                (sender == pair.rank() ? outgoing_ : incoming_).push_back(endpoint.connect_tcp());
        }
        pin_to(endpoint.cores(outgoing_.size() + incoming_.size()));
    }

    std::vector<double> run(const Budget& budget) {
        std::vector<double> samples;
        {
            std::vector<std::jthread> threads;
            threads.reserve(outgoing_.size() + incoming_.size());
            for (const Descriptor& socket : outgoing_)
                threads.emplace_back([this, &socket] { write_to(socket); });
            for (Descriptor& socket : incoming_) threads.emplace_back([this, &socket] { read_from(socket); });
            if (!incoming_.empty()) samples = sample_arrivals(budget);
            over_ = true;
        }
        pair_.rest();
        pair_.check(unless_intact(!changed_, "a TCP stream"));
        pair_.check(stalled_ ? std::optional(ProbeFailure(Cause::peer_lost, "a TCP stream stalled or broke"))
                             : std::nullopt);
        return samples;
    }
    std::int64_t retransmits() const { return retransmits_; }

private:
    void write_to(const Descriptor& socket) {
        ssize_t sent = 0;
        for (std::uint64_t offset = 0;
             (sent = send(socket.get(), pattern_.at(offset), load_.write_bytes, MSG_NOSIGNAL)) > 0;)
            offset += sent;
        tcp_info info{};
        socklen_t size = sizeof info;
        getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
        retransmits_ += info.tcpi_total_retrans;
    }

    void read_from(Descriptor& socket) {
        std::vector<char> buffer(Pattern::longest);
        for (std::uint64_t offset = 0; !over_;) {
            const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), 0);
            if (count <= 0) {
                stalled_ = true;
                break;
            }
            if (!pattern_.matches(buffer.data(), count, offset)) changed_ = true;
            offset += count;
            arrived_ += count;
        }
        const linger reset{1, 0};
        setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        socket = Descriptor();
    }

    // A window lasts until enough has come that the size of one read does not show in the rate.
    double next_rate(double seconds) {
        const double start = now();
        const std::int64_t before = arrived_;
        do {
            std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
        } while (arrived_ - before < mib && !stalled_);
        return static_cast<double>(arrived_ - before) / (now() - start);
    }

    std::vector<double> sample_arrivals(Budget budget) {
        next_rate(budget.seconds / 5);  // Slow start.
        budget.seconds *= 0.8;
        return sample(budget, [&] { return next_rate(budget.seconds / 10); });
    }

    const Ranks& pair_;
    Load load_;
    Pattern pattern_;
    std::vector<Descriptor> outgoing_, incoming_;
    std::atomic<std::int64_t> arrived_ = 0, retransmits_ = 0;
    std::atomic<bool> over_ = false, changed_ = false, stalled_ = false;
};

void stream_rates(const Ranks& pair, const Endpoint& endpoint) {
    constexpr std::size_t large = Pattern::longest;
    std::vector<Load> loads{{"one-way", 1, large, 0},
                            {"one-way", 1, 4 * kib, 0},
                            {"one-way", 8, large, 0},
                            {"two-way", 4, large, -1}};
    if (pair.spans_hosts()) loads.insert(loads.end(), {{"one-way", 1, large, 1}, {"one-way", 8, large, 1}});
    for (auto left = static_cast<double>(loads.size()); const Load& load : loads) {
        Streams streams(pair, endpoint, load);
        Measurement m{.metric = load.metric,
                      .subject = endpoint.subject(1 - pair.rank(), pair.rank()),
                      .params = {{"bytes", static_cast<std::int64_t>(load.write_bytes)},
                                 {"streams", static_cast<std::int64_t>(load.streams)}},
                      .unit = Unit::bytes_per_second,
                      .headline = load.streams == 8,
                      .details = endpoint.details(),
                      .samples = streams.run(pair.bench().budget(left--))};
        m.details["retransmits"] = pair.trade(streams.retransmits());
        // On a machine alone, the two directions have one subject.
        if (!m.samples.empty() && (pair.spans_hosts() || pair.rank() == 1)) pair.emit_own(m);
    }
}

void each_way(const Ranks& pair) {
    const Endpoint endpoint(pair, pair.lane());
    for (const int sender : {0, 1}) {
        Streams streams(pair, endpoint, {"one-way", 4, Pattern::longest, sender});
        const std::vector<double> samples = streams.run(pair.bench().budget(2 - sender));
        if (pair.rank() == sender) continue;
        pair.emit_own({.metric = "one-way",
                       .subject = pair.subject(sender, 1 - sender),
                       .unit = Unit::bytes_per_second,
                       .samples = samples});
    }
}

}  // namespace

void probe_campaign_tcp(Bench& bench) {
    launch(bench, {}, [](const Ranks& ranks) { ranks.for_listed_pairs(each_way); });
}

void probe_tcp_latency(Bench& bench) { launch_endpoints(bench, round_trips); }
void probe_tcp_bandwidth(Bench& bench) { launch_endpoints(bench, stream_rates); }

}  // namespace assay
