#include "suite/worker/probes/nccl/hosts.h"

namespace assay::suite {

void on_hosts(Bench& /*bench*/, const std::function<void(const Hosts&)>& body) {
    // NCCL's ranks meet over TCP. Within a machine nobody else need reach those ports.
    setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
    body(Hosts());
}

}  // namespace assay::suite
