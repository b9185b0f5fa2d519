#pragma once

#include <thread>

#include "suite/serve/collector.h"
#include "suite/serve/netboot.h"

namespace httplib {
class Server;
}

namespace assay::suite {

// The collector's HTTP server. It listens on one interface for the lifetime of this object. Throws InputError.
class FleetServer {
public:
    FleetServer(const BootNetwork& network, Collector& collector, Key key);
    FleetServer(const FleetServer&) = delete;
    FleetServer& operator=(const FleetServer&) = delete;
    ~FleetServer();

private:
    void guard_requests();
    void add_boot_routes();
    void add_node_routes();
    MaybeText start_boot(const std::vector<std::string>& macs);
    std::string boot_parameters(const std::string& nonce) const;

    BootNetwork network_;
    Collector& collector_;
    Key key_;
    std::unique_ptr<httplib::Server> server_;
    std::thread thread_;
};

}  // namespace assay::suite
