#pragma once

#include "report/render/page.h"
#include "report/verdict/cabling/findings.h"

namespace assay::report {

// The switches, level by level, with a numbered mark for each finding.
Chart cabling_chart(const CablingGraph& graph, const CablingFindings& findings);
// For the page of a group or a fleet. Empty if the cabling was not read.
Section cabling_section(const std::optional<Cabling>& cabling, const HostNames& hosts);
// Its data lists the cables, in a form that can be given back as a cabling plan.
Page cabling_page(const Cabling& cabling, const CablingFindings& findings);
// A node's own ports: their transceivers, switch ports and flow control.
Table port_table(const Health& health);

// For Slurm's topology/tree plug-in. With `hosts`, no others are listed. Empty if no host's switch is known.
std::string slurm_topology(const Cabling& cabling, const HostNames& hosts = {});

}  // namespace assay::report
