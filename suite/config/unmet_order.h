#pragma once

#include "suite/config/settings.h"

namespace assay::suite {

// Whether the order asks for a result from that probe, by its name or by a floor.
bool asks_for(const Order& order, const std::string& probe);
// Whether this is the group run of `assay serve`, whose nodes have already been checked against the order.
bool tests_a_fleets_links(const Settings& settings);

// Why no run with these settings could meet their order, and the remedy.
std::optional<std::string> why_order_is_unmet(const Settings& settings);

}  // namespace assay::suite
