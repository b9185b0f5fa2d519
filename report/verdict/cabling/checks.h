#pragma once

#include "report/verdict/cabling/findings.h"

// The parts of `cabling_findings`, which fills in each finding's subject and remedy.
namespace assay::report {

// Where a plan says how things are to be cabled, they are not compared with their peers.
struct PlannedDevices {
    HostNames hosts;
    std::set<const FabricSwitch*> with_uplinks;
};

PlannedDevices check_cabling_plan(const CablingGraph& graph, CablingFindings& findings);
void check_link_rates(const CablingGraph& graph, const HostNames& hosts, CablingFindings& findings);
void check_switch_errors(const CablingGraph& graph, CablingFindings& findings);
void check_rail_leaves(const CablingGraph& graph, const PlannedDevices& planned, CablingFindings& findings);
void check_uplinks(const CablingGraph& graph, const PlannedDevices& planned, CablingFindings& findings);

}  // namespace assay::report
