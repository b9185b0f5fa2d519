#include "suite/worker/probes/net/endpoint.h"

#include <linux/tcp.h>
#include <poll.h>

#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr int timeout_seconds = 10;

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

void set_option(const Descriptor& socket, int level, int name, int value) {
    setsockopt(socket.get(), level, name, &value, sizeof value);
}

void limit_waits(const Descriptor& socket) {
    const timeval limit{timeout_seconds, 0};
    for (const int name : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket.get(), SOL_SOCKET, name, &limit, sizeof limit);
}

// Accepts connections and returns them in the order of `expected`. Others, such as a port scanner's, are
// dropped.
std::vector<Descriptor> accept_streams(const Descriptor& listener, std::span<const sockaddr_in> expected) {
    std::vector<Descriptor> streams(expected.size());
    for (std::size_t missing = streams.size(); missing > 0;) {
        sockaddr_in caller{};
        socklen_t size = sizeof caller;
        Descriptor accepted(accept4(listener.get(), generic(caller), &size, SOCK_CLOEXEC));
        if (!accepted) throw link_failure("accept a connection");
        const auto known = std::ranges::find_if(expected, [&](const sockaddr_in& address) {
            return address.sin_port == caller.sin_port && address.sin_addr.s_addr == caller.sin_addr.s_addr;
        });
        if (known == expected.end()) continue;
        limit_waits(accepted);
        streams[known - expected.begin()] = std::move(accepted);
        --missing;
    }
    return streams;
}

std::string rail_subject(const Ranks& pair, std::size_t rail, int from, int to) {
    const std::vector<std::string> rails = named_networks(pair.bench().job());
    return pair.subject(from, to) + (rails.size() > 1 ? "/" + rails[rail] : "");
}

Interface choose_interface(const Ranks& pair, std::size_t rail) {
    if (const auto found = interface_to_peer(pair, rail)) return *found;
    const std::string named = named_networks(pair.bench().job()).at(rail);
    const std::string& peer = pair.host(1 - pair.rank());

    throw ProbeFailure(Cause::misconfigured,
                       named.empty()
                           ? fmt::format("there is no IPv4 route to {}; name a network with --interface", peer)
                           : fmt::format("no interface with an IPv4 address matches {}", named));
}

}  // namespace

ProbeFailure link_failure(const char* what) {
    const std::string why = errno == EAGAIN || errno == EINPROGRESS
                                ? fmt::format("no response for {} s", timeout_seconds)
                                : last_error().message();
    return {Cause::peer_lost, fmt::format("cannot {}: {}", what, why)};
}

void launch_endpoints(Bench& bench, void (*body)(const Ranks&, const Endpoint&)) {
    launch_pairs(bench, {}, [&](const Ranks& pair) {
        const std::size_t rails = named_networks(pair.bench().job()).size();
        const double each = bench.seconds_left() / static_cast<double>(rails);
        for (std::size_t rail = 0; rail < rails; ++rail) {
            bench.end_in(each);
            pair.contain_failure(rail_subject(pair, rail, 0, 1), [&] { body(pair, Endpoint(pair, rail)); });
        }
    });
}

std::string Endpoint::subject(int from, int to) const { return rail_subject(pair_, rail_, from, to); }

Endpoint::Endpoint(const Ranks& pair, std::size_t rail) : pair_(pair), rail_(rail) {
    pair.together([&] { interface_ = choose_interface(pair, rail); });
    if (pair.spans_hosts()) verify_mtu();
}

double Endpoint::line_rate() const {
    const auto megabits = Root().number<double>("sys/class/net/" + interface_.name + "/speed");
    return std::max(0.0, megabits.value_or(0)) * 1e6 / 8;
}

Descriptor Endpoint::bound_socket(int type, sockaddr_in& address) const {
    Descriptor handle(socket(AF_INET, type | SOCK_CLOEXEC, 0));
    address = {.sin_family = AF_INET, .sin_addr = {interface_.address}};
    socklen_t size = sizeof address;
    if (bind(handle.get(), generic(address), size) != 0 ||
        getsockname(handle.get(), generic(address), &size) != 0)
        throw link_failure("open a socket");
    limit_waits(handle);
    return handle;
}

std::vector<Descriptor> Endpoint::connect_tcp(std::size_t streams) const {
    const bool listens = pair_.rank() == 1;
    std::vector<sockaddr_in> mine(streams);
    std::vector<Descriptor> sockets;
    pair_.together([&] {
        for (std::size_t i = 0; i < (listens ? 1 : streams); ++i)
            sockets.push_back(bound_socket(SOCK_STREAM, mine[i]));
        if (listens && listen(sockets[0].get(), SOMAXCONN) != 0) throw link_failure("open a socket");
    });
    std::vector<sockaddr_in> theirs(streams);
    const auto bytes = static_cast<int>(streams * sizeof(sockaddr_in));
    const int other = 1 - pair_.rank();
    MPI_Sendrecv(mine.data(), bytes, MPI_BYTE, other, 1, theirs.data(), bytes, MPI_BYTE, other, 1, pair_.comm(),
                 MPI_STATUS_IGNORE);
    pair_.together([&] {
        if (listens) sockets = accept_streams(sockets[0], theirs);
        for (const Descriptor& handle : sockets) {
            if (!listens && connect(handle.get(), generic(theirs[0]), sizeof theirs[0]) != 0)
                throw link_failure("connect (is there a firewall?)");
            set_option(handle, IPPROTO_TCP, TCP_NODELAY, 1);
        }
    });
    return sockets;
}

Descriptor Endpoint::connect_udp() const {
    sockaddr_in mine{};
    Descriptor handle;
    pair_.together([&] { handle = bound_socket(SOCK_DGRAM, mine); });
    sockaddr_in theirs = pair_.trade(mine);
    set_option(handle, SOL_SOCKET, SO_RCVBUF, 4 * mib);
    set_option(handle, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);  // Never fragment.
    pair_.together([&] {
        if (connect(handle.get(), generic(theirs), sizeof theirs) != 0)
            throw link_failure("reach the other end");
    });
    return handle;
}

void Endpoint::verify_mtu() const {
    constexpr int headers = 28;
    constexpr int small = 64;
    const int mine = interface_.mtu();
    const int theirs = pair_.trade(mine);
    const Descriptor handle = connect_udp();
    pair_.together([&] {
        if (mine != theirs) {
            throw ProbeFailure(Cause::misconfigured,
                               fmt::format("the MTU is {} on {} and {} on {}", mine, pair_.host(pair_.rank()),
                                           theirs, pair_.host(1 - pair_.rank())));
        }
        std::vector<char> packet(static_cast<std::size_t>(std::min(mine, 65535) - headers));
        for (int copy = 0; copy < 5; ++copy) {
            for (const std::size_t bytes : {packet.size(), std::size_t{small}})
                send(handle.get(), packet.data(), bytes, 0);
        }
        // Where no UDP gets through, a firewall is to blame, and nothing is learnt about the MTU.
        bool small_came = false;
        for (pollfd ready{handle.get(), POLLIN, 0}; poll(&ready, 1, 1000) > 0;) {
            const ssize_t bytes = recv(handle.get(), packet.data(), packet.size(), 0);
            if (bytes == std::ssize(packet)) return;
            small_came = small_came || bytes == small;
        }
        if (small_came)
            throw ProbeFailure(Cause::misconfigured,
                               fmt::format("small packets arrive, but packets of the full MTU ({}) do not: a "
                                           "switch or router has a lower MTU",
                                           mine));
    });
}

}  // namespace assay::suite
