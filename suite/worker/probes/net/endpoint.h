#pragma once

#include <netinet/in.h>

#include "suite/worker/probes/ranks/ranks.h"
#include "tuning/host/network.h"

namespace assay::suite {

// One end of the path between a pair. All of it is collective, and throws ProbeFailure on both ends.
class Endpoint {
public:
    // Also verifies the MTU: a mismatch lets small packets through, and then stalls a transfer.
    Endpoint(const Ranks& pair, std::size_t rail);

    // Connected to the other end, with time limits. No port stays open for anybody else. Both ends get their
    // streams in the same order.
    std::vector<Descriptor> connect_tcp(std::size_t streams) const;
    Descriptor connect_udp() const;

    std::vector<Cpu> cores(std::size_t count) const {
        return cores_near(pair_, "sys/class/net/" + interface_.name, count);
    }
    // In bytes per second, or 0 if the driver reports no link speed.
    double line_rate() const;
    // Names the rail too, where there are several.
    std::string subject(int from, int to) const;
    Scalars details() const { return {{"interface", interface_.name}, {"mtu", interface_.mtu()}}; }

private:
    // Not collective. Sets `address` to the socket's own.
    Descriptor bound_socket(int type, sockaddr_in& address) const;
    void verify_mtu() const;

    const Ranks& pair_;
    std::size_t rail_;
    Interface interface_;
};

// Runs `body` for each pair, on each of the networks that were named.
void launch_endpoints(Bench& bench, void (*body)(const Ranks&, const Endpoint&));

// The failure of a socket call, from `errno`.
ProbeFailure link_failure(const char* what);

}  // namespace assay::suite
