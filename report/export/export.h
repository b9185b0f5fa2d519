#pragma once

#include "report/record/fleet.h"

// A report in the formats of other tools. In each, only an accept reads as a pass.
namespace assay::report {

// The OCP Test and Validation output, version 2.0: one JSON object a line.
std::string export_ocp(const Report& report);
std::string export_junit(const Report& report);
// The text exposition format, as node_exporter's textfile collector reads it.
std::string export_prometheus(const Report& report);
// The verdict, then each finding as a ticket for the provider.
std::string export_tickets(const Report& report);
// A fleet in the form that these take. Its nodes are the members, and their findings have their names in front.
Report as_one_report(const FleetReport& fleet);

}  // namespace assay::report
