#pragma once

#include <list>

#include "report/base/process.h"
#include "suite/config/rail.h"
#include "tuning/host/root.h"

namespace assay::suite {

// Returns the subnets of the rails that came up with an address. Each that did not goes into `problems`.
std::vector<std::string> bring_up(const std::vector<Rail>& rails, std::vector<std::string>& problems);
// Starts DHCP on the ports that are not part of a rail. Returns once some port has an address, or after a
// minute.
void start_dhcp();
void stop_network();
// Stops the network and removes the DHCP configuration, so that a later start brings up only the rails.
void end_dhcp();

// The GUIDs of the InfiniBand ports that have a link, and that no subnet manager has set up.
std::vector<std::string> unmanaged_ports(const Root& root);
void await_subnet_manager(double seconds);
// Starts OpenSM on one unmanaged port after another, until none is left. A fabric that already has a subnet
// manager does not get a second one.
std::list<Process> start_subnet_managers();

}  // namespace assay::suite
