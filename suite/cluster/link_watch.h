#pragma once

#include <functional>

#include "suite/run/supervisor/host_messages.h"
#include "suite/run/supervisor/interrupts.h"
#include "tuning/host/root.h"

// A host's view of its own links during a soak.
namespace assay::suite {

// One rail's port: a network interface, or an RDMA port such as mlx5_0:1.
class WatchedLink {
public:
    WatchedLink(Root root, std::string port, bool rdma);
    LinkState read();

private:
    LinkState read_totals() const;

    Root root_;
    std::string port_;
    bool rdma_;
    LinkState totals_, state_;
};

// Returns once it is told to stop.
void watch_links(const WatchRequest& request, Interrupts& interrupts,
                 const std::function<void(const HostMessage&)>& send);

}  // namespace assay::suite
