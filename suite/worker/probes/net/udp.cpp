// Numbered, time-stamped datagrams at a steady rate that any link should carry. Loss is the fraction that did
// not arrive. Jitter is the mean change in transit time between consecutive datagrams, so the two clocks need
// not be synchronized.
#include <poll.h>

#include <bit>

#include "suite/worker/harness/team.h"
#include "suite/worker/probes/net/endpoint.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

constexpr int packets_per_second = 10000;
constexpr std::size_t packet_words = 150;
using Packet = std::array<std::uint64_t, packet_words>;

Words payload_of(Packet& packet) { return Words(packet).subspan(2); }

void send_packets(const Descriptor& socket, std::int64_t count) {
    Packet packet{};
    const double start = now();
    for (std::int64_t number = 0; number < count; ++number) {
        packet[0] = number;
        fill_words(payload_of(packet), number);
        while (now() < start + static_cast<double>(number) / packets_per_second) continue;
        packet[1] = std::bit_cast<std::uint64_t>(now());
        send(socket.get(), packet.data(), sizeof packet, 0);
    }
}

struct Arrivals {
    std::vector<bool> came;
    std::vector<double> changes;  // In the order of arrival.
    bool intact = true;
};

Arrivals receive_packets(const Descriptor& socket, std::int64_t count) {
    Arrivals arrivals{std::vector<bool>(count)};
    Packet packet{};
    std::optional<double> last_transit;
    for (pollfd ready{socket.get(), POLLIN, 0}; !arrivals.came.back() && poll(&ready, 1, 1000) > 0;) {
        const ssize_t bytes = recv(socket.get(), packet.data(), sizeof packet, 0);
        const double transit = now() - std::bit_cast<double>(packet[1]);
        if (bytes < 0) continue;
        if (bytes != sizeof packet || packet[0] >= arrivals.came.size() ||
            !words_match(payload_of(packet), packet[0])) {
            arrivals.intact = false;
            continue;
        }
        arrivals.came[packet[0]] = true;
        if (last_transit) arrivals.changes.push_back(std::abs(transit - *last_transit));
        last_transit = transit;
    }
    return arrivals;
}

void emit_arrivals(const Ranks& pair, const Arrivals& arrivals, const Endpoint& endpoint) {
    Measurement loss{
        .metric = "loss",
        .subject = endpoint.subject(1 - pair.rank(), pair.rank()),
        .params = {{"bytes", std::int64_t{sizeof(Packet)}}, {"packets_per_second", packets_per_second}},
        .unit = Unit::ratio,
        .better = Better::lower,
        .details = endpoint.details()};
    Measurement jitter = loss;
    // One sample: the median of windows would hide a burst of loss.
    loss.samples = {static_cast<double>(std::count(arrivals.came.begin(), arrivals.came.end(), false)) /
                    static_cast<double>(arrivals.came.size())};
    loss.details["packets"] = std::ssize(arrivals.came);
    pair.emit_own(loss);

    constexpr std::size_t windows = 10;
    const std::size_t each = arrivals.changes.size() / windows;
    Histogram histogram;
    jitter.samples.resize(windows);
    for (std::size_t i = 0; i < each * windows; ++i) {
        jitter.samples[i / each] += arrivals.changes[i] / static_cast<double>(each);
        histogram.add(arrivals.changes[i]);
    }
    jitter.metric = "jitter";
    jitter.unit = Unit::seconds;
    jitter.histogram = histogram.percentiles();
    pair.emit_own(jitter);
}

void steady_stream(const Ranks& pair, const Endpoint& endpoint) {
    pin_to(endpoint.cores(1));
    const int directions = pair.spans_hosts() ? 2 : 1;
    const auto count = static_cast<std::int64_t>(
        pair.agree(std::max(0.05, pair.bench().seconds_left() * 0.9 / directions)) * packets_per_second);
    for (int sender = 0; sender < directions; ++sender) {
        const Descriptor socket = endpoint.connect_udp();
        Arrivals arrivals;
        pair.together([&] {
            if (pair.rank() == sender) return send_packets(socket, count);
            arrivals = receive_packets(socket, count);
            if (!arrivals.intact) throw ProbeFailure(Cause::wrong_result, "a datagram arrived corrupted");
            if (arrivals.changes.size() < 20)
                throw ProbeFailure(Cause::misconfigured, "almost no UDP packets arrive; is there a firewall?");
        });
        if (pair.rank() != sender) emit_arrivals(pair, arrivals, endpoint);
    }
}

}  // namespace

void probe_udp_stream(Bench& bench) { launch_endpoints(bench, steady_stream); }

}  // namespace assay::suite
