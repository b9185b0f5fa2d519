#pragma once

#include "report/record/report.h"

namespace assay::report {

// A lane with less light than this, -30 dBm, is not in use: a link can need fewer lanes than its module has.
inline constexpr double dark_lane_watts = 1e-6;

double in_dbm(double watts);
// The RDMA port that shares its link. Null if there is none.
const RdmaPort* rdma_port_of(const Report& report, const PortHealth& port);
// The name under which the port is measured.
std::string subject_of_port(const Report& report, const PortHealth& port);
// "transceiver ACME Q28-SR4, serial 9001, cabled to leaf1 port swp7"
std::string describe_optics(const PortHealth& port);

void check_transceivers(const Report& report, std::vector<Finding>& findings);

}  // namespace assay::report
