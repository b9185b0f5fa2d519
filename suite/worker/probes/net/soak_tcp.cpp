// A soak's traffic over TCP. Every byte that arrives is compared with what was sent. The kernel says how long
// each stream had data to send and room at the receiver, which tells a slow link from a busy CPU.
#include <linux/tcp.h>
#include <poll.h>

#include "suite/worker/probes/net/endpoint.h"
#include "suite/worker/probes/net/tcp_pattern.h"
#include "suite/worker/probes/ranks/soak_turns.h"

namespace assay::suite {
namespace {

class TcpSoakFlow final : public SoakFlow {
public:
    explicit TcpSoakFlow(const Ranks& pair) {
        const std::optional<double> limit = pair.bench().job().options.soak_rate;
        for (Descriptor& socket : Endpoint(pair, pair.rail_index()).connect_tcp(stream_count)) {
            // Data that is still queued must not go on loading the link in the next turn.
            const linger reset{1, 0};
            setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
            if (limit) {
                const auto each = static_cast<std::uint64_t>(*limit / stream_count);
                setsockopt(socket.get(), SOL_SOCKET, SO_MAX_PACING_RATE, &each, sizeof each);
            }
            const std::uint64_t offset = 4099 * streams_.size();
            ready_.push_back({socket.get(), POLLIN | POLLOUT, 0});
            streams_.push_back({std::move(socket), offset, offset});
        }
    }

    void step() override {
        if (poll(ready_.data(), ready_.size(), 50) <= 0) return;
        for (std::size_t i = 0; i < streams_.size(); ++i) {
            if ((ready_[i].revents & ~POLLOUT) != 0) receive_on(streams_[i]);
            if ((ready_[i].revents & POLLOUT) != 0) send_on(streams_[i]);
        }
    }

    Totals totals() const override {
        Totals sum{.checked_bytes = checked_};
        for (const Stream& stream : streams_) {
            tcp_info info{};
            socklen_t size = sizeof info;
            getsockopt(stream.socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
            sum.bytes += static_cast<double>(info.tcpi_bytes_acked);
            sum.waiting_seconds +=
                static_cast<double>(info.tcpi_busy_time - info.tcpi_rwnd_limited) / 1e6 / stream_count;
        }
        return sum;
    }

private:
    // Switches hash each stream to one uplink, so several streams cover more of them.
    static constexpr std::size_t stream_count = 8;
    static constexpr std::size_t piece_bytes = 256 * kib;

    struct Stream {
        Descriptor socket;
        std::uint64_t sent = 0, received = 0;  // Offsets into the pattern.
    };

    void send_on(Stream& stream) const {
        const ssize_t count =
            send(stream.socket.get(), pattern_.at(stream.sent), piece_bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0 && errno != EAGAIN) throw link_failure("send");
        stream.sent += std::max<ssize_t>(count, 0);
    }

    void receive_on(Stream& stream) {
        char* bytes = reinterpret_cast<char*>(inbox_.data());
        const ssize_t count = recv(stream.socket.get(), bytes, piece_bytes, MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN) return;
        if (count == 0) errno = ECONNRESET;
        if (count <= 0) throw link_failure("receive");
        if (!pattern_.matches(bytes, count, stream.received))
            throw ProbeFailure(Cause::wrong_result, "a TCP stream arrived corrupted");
        stream.received += count;
        checked_ += static_cast<double>(count);
    }

    TcpPattern pattern_;
    std::vector<AlignedPage> inbox_ = std::vector<AlignedPage>(piece_bytes / sizeof(AlignedPage));
    std::vector<Stream> streams_;
    std::vector<pollfd> ready_;
    double checked_ = 0;
};

}  // namespace

void probe_soak_tcp(Bench& bench) {
    soak_in_turns(bench, [](const Ranks& pair) { return std::make_unique<TcpSoakFlow>(pair); });
}

}  // namespace assay::suite
