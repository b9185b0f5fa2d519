#include "report/verdict/node/rules.h"

namespace assay::report {

Finding fabric_finding(const FabricFault& fault) {
    const auto as = [&](Severity severity, const char* remedy) {
        return Finding{std::string(name_of(fault.kind)), severity, fault.subject, fault.evidence, remedy,
                       FindingSource::siblings};
    };
    switch (fault.kind) {
        case FaultKind::node:
            return as(Severity::reject, "Check this node's NICs, PCIe links and cables, or return the node.");
        case FaultKind::port:
            return as(Severity::reject,
                      "Replace this port's cable or transceiver. If it stays slow, replace its NIC.");
        case FaultKind::link:
            return as(Severity::reject,
                      "Check the cables and error counters of the links between the switches.");
        case FaultKind::corrupt:
            return as(Severity::reject, "Do not use this path. Replace its NIC, cable or switch.");
        case FaultKind::no_traffic:
            return as(Severity::incomplete, "Check its link, address, VLAN and MTU, and run again.");
        case FaultKind::path:
            return as(Severity::incomplete,
                      "Name each node's switch in the node list, and run again to find the link.");
        case FaultKind::group:
            return as(Severity::incomplete, "Run mpi.allreduce on each half of these hosts.");
        case FaultKind::lost:
            return as(Severity::incomplete, "Check this node's console and BMC log, then run it again.");
        case FaultKind::oversubscribed:
            return as(Severity::warning,
                      "No action is needed if you ordered an oversubscribed fabric. Otherwise, check the "
                      "switches' uplinks and "
                      "routing.");
        case FaultKind::undecided: break;
    }
    return as(Severity::incomplete,
              "Name each node's switch in the node list, keep other traffic off the network, and run again.");
}

void check_fabric(const Report& report, Findings& findings) {
    if (!report.fabric) return;
    for (const FabricFault& fault : report.fabric->faults) findings.push_back(fabric_finding(fault));
}

}  // namespace assay::report
