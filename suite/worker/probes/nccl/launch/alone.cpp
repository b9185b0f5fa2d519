#include "suite/worker/probes/nccl/hosts.h"

namespace assay::suite {

void on_hosts(Bench& /*bench*/, const std::function<void(const Hosts&)>& body) {
    // NCCL bootstraps over TCP. On a single machine, loopback keeps those ports unreachable from outside.
    setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
    body(Hosts());
}

}  // namespace assay::suite
