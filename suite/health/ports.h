#pragma once

#include "suite/health/sources.h"

namespace assay::suite {

// From the output of `ethtool -m`. Nothing if it names no module.
std::optional<Transceiver> parse_transceiver(std::string_view output);
// From the output of `mstlink -m`, which gives thresholds where ethtool gives flags.
std::optional<Transceiver> parse_mstlink(std::string_view output);

// Adds each port's transceiver, each RoCE port's flow control, and the health source that they make.
void read_ports(const Root& root, const Machine& machine, Health& health);

}  // namespace assay::suite
