#include "suite/worker/harness/rdma_environment.h"

#include <sys/resource.h>

#include "report/base/text.h"

namespace assay::suite {

void prepare_for_rdma(const RdmaUse& rdma) {
    std::vector<std::string> ports = rdma.ports;
    std::erase(ports, "");
    if (ports.empty()) return;
    if (rlimit locked{}; getrlimit(RLIMIT_MEMLOCK, &locked) == 0) {
        locked.rlim_cur = locked.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &locked);
    }
    if (rdma.efa) return;
    const auto suggest_value = [](const char* name, const std::string& value) {
        setenv(name, value.c_str(), 0);
    };
    // With no Ethernet interface in this list, UCX cannot fall back to TCP.
    suggest_value("UCX_NET_DEVICES", join(ports, ","));
    // UCX reads a RoCE packet's IP version from a field that only Mellanox adapters fill in. On other adapters
    // this check drops every IPv4 datagram, and no connection is established. Mellanox adapters use a different
    // UCX transport.
    suggest_value("UCX_UD_VERBS_ETH_DGID_CHECK", "n");
    if (rdma.others_left_out) suggest_value("NCCL_IB_HCA", "=" + join(ports, ","));
    for (const auto& [ucx, nccl, value] : {std::tuple{"UCX_IB_TRAFFIC_CLASS", "NCCL_IB_TC", rdma.traffic_class},
                                           {"UCX_IB_SL", "NCCL_IB_SL", rdma.service_level}}) {
        if (!value) continue;
        suggest_value(ucx, std::to_string(*value));
        suggest_value(nccl, std::to_string(*value));
    }
}

}  // namespace assay::suite
