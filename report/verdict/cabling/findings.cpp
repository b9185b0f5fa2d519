#include "report/verdict/cabling/findings.h"

#include "report/catalog/rules.h"
#include "report/record/fleet.h"
#include "report/record/subject.h"
#include "report/verdict/cabling/checks.h"

namespace assay::report {
namespace {

// A host's cable is a port of that host, so that a fleet report lists the finding under its node.
std::string cable_subject(const CablingGraph& graph, const CablingFinding& finding) {
    if (finding.ends.empty()) return "fabric";
    const CableEnd& near = finding.ends.front();
    if (!finding.host) return near.name + "~" + finding.ends.back().name;
    if (finding.host->empty()) return near.guid;
    const FabricAdapter* adapter = graph.find_adapter(near.guid);
    const std::string port = adapter != nullptr ? host_port(*adapter, near) : near.port;
    return port.empty() ? *finding.host : Subject::on_port(*finding.host, port);
}

void limit_to_hosts(const CablingGraph& graph, const HostNames& hosts, CablingFindings& findings) {
    std::set<std::string> leaves;
    for (const HostLink& one : graph.host_links()) {
        if (hosts.contains(one.adapter->host)) leaves.insert(one.leaf->guid);
    }
    const auto is_on_their_leaf = [&](const CableEnd& end) { return leaves.contains(end.guid); };
    const auto is_on_a_leaf = [&](const CableEnd& end) {
        const FabricSwitch* found = graph.find_switch(end.guid);
        return found != nullptr && found->level == 1;
    };
    CablingFindings kept;
    for (CablingFinding& finding : findings) {
        const bool is_theirs =
            finding.host ? hosts.contains(*finding.host)
                         : finding.ends.empty() || std::ranges::any_of(finding.ends, is_on_their_leaf);
        if (!is_theirs && (finding.host || std::ranges::any_of(finding.ends, is_on_a_leaf))) continue;
        if (!is_theirs) finding.severity = Severity::warning;
        kept.push_back(std::move(finding));
    }
    findings = std::move(kept);
}

}  // namespace

CablingFindings cabling_findings(const Cabling& cabling, const HostNames& hosts) {
    const CablingGraph graph(cabling);
    CablingFindings findings;
    for (const std::string& what : cabling.unread)
        findings.push_back({"cabling-unread", Severity::warning, what});
    const PlannedDevices planned = check_cabling_plan(graph, findings);
    check_link_rates(graph, hosts, findings);
    check_switch_errors(graph, findings);
    check_rail_leaves(graph, planned, findings);
    check_uplinks(graph, planned, findings);
    if (!hosts.empty()) limit_to_hosts(graph, hosts, findings);
    for (CablingFinding& finding : findings) {
        finding.subject = cable_subject(graph, finding);
        finding.remedy = find_rule(finding.rule)->action;
    }
    std::ranges::stable_sort(findings, {}, &CablingFinding::severity);
    return findings;
}

HostNames hosts_in_scope(const Report& group) {
    HostNames hosts;
    for (const Member& member : group.members) hosts.insert(member.host);
    return hosts;
}

HostNames hosts_in_scope(const FleetReport& fleet) {
    HostNames hosts;
    // Nodes that were rejected earlier took no part, and may have been off.
    if (fleet.fabric) {
        for (const FabricHost& host : fleet.fabric->hosts) hosts.insert(host.name);
    } else {
        for (const FleetNode& node : fleet.nodes) hosts.insert(node.name);
    }
    return hosts;
}

void check_cabling(const Report& report, std::vector<Finding>& findings) {
    if (!report.cabling) return;
    for (const CablingFinding& found : cabling_findings(*report.cabling, hosts_in_scope(report))) {
        findings.push_back(
            {found.rule, found.severity, found.subject, found.message, found.remedy, FindingSource::siblings});
    }
}

}  // namespace assay::report
