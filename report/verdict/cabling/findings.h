#pragma once

#include <set>

#include "report/record/report.h"
#include "report/verdict/cabling/graph.h"

namespace assay::report {

struct FleetReport;

struct CablingFinding {
    std::string rule;
    Severity severity = Severity::incomplete;
    std::string message;
    std::vector<CableEnd> ends;  // The cable's two, the one nearer to the hosts first.
    MaybeText host;              // If it is a host's cable. Empty if that host's name is unknown.
    std::string subject;
    std::string remedy;
    ASSAY_FIELDS(rule, severity, subject, message, remedy, host, ends)
};
using CablingFindings = std::vector<CablingFinding>;
using HostNames = std::set<std::string>;

// Worst first. With `hosts`, only the cables of those hosts and of their leaves count in full: faults higher
// up only warn, and those of other hosts and leaves are left out.
CablingFindings cabling_findings(const Cabling& cabling, const HostNames& hosts = {});

// The hosts whose cables count in a group's report, and in a fleet's.
HostNames hosts_in_scope(const Report& group);
HostNames hosts_in_scope(const FleetReport& fleet);
// Adds a group's findings.
void check_cabling(const Report& report, std::vector<Finding>& findings);

}  // namespace assay::report
