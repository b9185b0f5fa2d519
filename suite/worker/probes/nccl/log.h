#pragma once

#include <set>

#include "suite/worker/protocol/job.h"
#include "tuning/host/root.h"

namespace assay::suite {

// The transports and algorithms that NCCL chose. NCCL has no API for this, so they are parsed from its log.
class NcclChoices {
public:
    void read(std::string_view line);

    // Always has "transport". Has "network" and "gpudirect" if a network was used, and the last "algorithm" and
    // the "warnings" if any were logged.
    Scalars details(const Root& root) const;
    bool used_network() const { return !networks_.empty(); }
    bool used_sockets() const { return networks_.contains("Socket"); }
    bool all_direct() const { return used_network() && !through_host_; }
    // The first few warnings, which usually name the cause of the rest.
    std::string warnings() const { return join(warnings_, "; "); }

private:
    std::vector<std::string> warnings_;
    std::set<std::string> paths_, networks_;
    std::string algorithm_;
    bool through_host_ = false;
    bool dma_buf_ = false;
};

// The fast network that NCCL should be using: rdma, efa, tcpx or none.
std::string fabric_of(const Root& root, const RdmaUse& rdma);
// A message for the user that explains why NCCL fell back to sockets on that fabric.
std::string why_sockets(const std::string& fabric);

// Makes NCCL write its log to `file`, and follows it. It must exist before NCCL's first call.
class NcclLog {
public:
    explicit NcclLog(fs::path file);
    NcclChoices& catch_up();

private:
    fs::path file_;
    std::int64_t read_ = 0;
    NcclChoices choices_;
};

}  // namespace assay::suite
