#include "report/render/cabling_page.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/transceivers.h"

namespace assay::report {
namespace {

std::string cabling_summary(const CablingGraph& graph) {
    std::set<std::string> adapters, hosts;
    for (const HostLink& one : graph.host_links()) {
        adapters.insert(one.adapter->guid);
        if (!one.adapter->host.empty()) hosts.insert(one.adapter->host);
    }
    const std::size_t switches = graph.cabling().switches.size();
    return fmt::format("{} {}, {}, {} and {} between switches", switches, switches == 1 ? "switch" : "switches",
                       counted(adapters.size(), "adapter"), counted(hosts.size(), "named host"),
                       counted(graph.switch_links().size(), "link"));
}

std::vector<std::string> cabling_origin(const Cabling& cabling) {
    std::vector<std::string> lines;
    if (!cabling.sources.empty())
        lines.push_back(fmt::format("Read from {}.", shorten(join(cabling.sources, ", "), 200)));
    if (cabling.watched_seconds > 0)
        lines.push_back(
            fmt::format("The switches' error counters were watched for {:.0f} s.", cabling.watched_seconds));
    if (!cabling.plan.empty())
        lines.push_back(fmt::format("The cabling plan lists {}.", counted(cabling.plan.size(), "cable")));
    return lines;
}

std::vector<Table> cabling_finding_tables(const CablingFindings& findings) {
    Table found{"Faults", {"mark", "severity", "rule", "evidence"}, {}};
    Table remedies{"What to do", {"rule", "remedy"}, {}};
    std::set<std::string> rules;
    for (const CablingFinding& finding : findings) {
        found.rows.push_back({finding.ends.empty() ? "" : std::to_string(found.rows.size() + 1),
                              std::string(name_of(finding.severity)), finding.rule, finding.message});
        if (rules.insert(finding.rule).second) remedies.rows.push_back({finding.rule, finding.remedy});
    }
    return {found, remedies};
}

Table switch_table(const CablingGraph& graph) {
    std::map<const FabricSwitch*, std::array<int, 2>> links;
    for (const HostLink& one : graph.host_links()) ++links[one.leaf][0];
    for (const SwitchLink& one : graph.switch_links()) {
        ++links[one.lower][1];
        ++links[one.upper][1];
    }
    Table table{"Switches", {"name", "level", "GUID", "host links", "switch links"}, {}};
    for (const FabricSwitch& one : graph.cabling().switches) {
        table.rows.push_back({one.name, std::to_string(one.level), one.guid, std::to_string(links[&one][0]),
                              std::to_string(links[&one][1])});
    }
    return table;
}

Table cable_table(const CablingGraph& graph) {
    Table table{"Cables", {"from", "from port", "to", "to port", "rate", "from GUID", "to GUID"}, {}};
    const auto add = [&](const std::string& from, const std::string& port, const FabricLink& link) {
        table.rows.push_back(
            {from, port, link.b.name, link.b.port, width_and_speed(link), link.a.guid, link.b.guid});
    };
    for (const auto& [link, adapter, leaf] : graph.host_links()) {
        const bool is_named = !adapter->host.empty();
        add(is_named ? adapter->host : adapter->guid, is_named ? host_port(*adapter, link->a) : link->a.port,
            *link);
    }
    for (const SwitchLink& one : graph.switch_links()) add(one.link->a.name, one.link->a.port, *one.link);
    return table;
}

}  // namespace

Table port_table(const Health& health) {
    const auto light = [](const std::vector<double>& lanes) {
        std::vector<std::string> levels;
        levels.reserve(lanes.size());
        for (const double watts : lanes) levels.push_back(fmt::format("{:.1f}", in_dbm(watts)));
        return join(levels, ", ");
    };
    Table table{"Ports",
                {"Port", "Cabled to", "Transceiver", "Serial", "Sends (dBm)", "Receives (dBm)", "Flow control"},
                {}};
    for (const PortHealth& port : health.ports) {
        const Transceiver module = port.transceiver.value_or(Transceiver{});
        const LldpNeighbour far = port.neighbour.value_or(LldpNeighbour{});
        std::vector<std::string> settings;
        settings.reserve(port.flow_control.size());
        for (const auto& [name, value] : port.flow_control)
            settings.push_back(fmt::format("{}: {}", name, value));
        table.rows.push_back({port.name, describe_end({far.name.empty() ? far.chassis : far.name, far.port}),
                              trim(module.vendor.value_or("") + " " + module.part_number.value_or("")),
                              module.serial.value_or(""), light(module.tx_watts), light(module.rx_watts),
                              join(settings, "; ")});
    }
    return table;
}

Section cabling_section(const std::optional<Cabling>& cabling, const HostNames& hosts) {
    if (!cabling || cabling->links.empty()) return {};
    const CablingGraph graph(*cabling);
    const CablingFindings findings = cabling_findings(*cabling, hosts);
    Section section{.title = "Cabling",
                    .lines = cabling_origin(*cabling),
                    .charts = {cabling_chart(graph, findings)},
                    .tables = {cabling_finding_tables(findings).front()}};
    section.lines.insert(section.lines.begin(), "The fabric has " + cabling_summary(graph) + ".");
    return section;
}

Page cabling_page(const Cabling& cabling, const CablingFindings& findings) {
    const CablingGraph graph(cabling);
    const bool passes = findings.empty() || findings.front().severity == Severity::warning;
    Page page{.title = "Assay cabling report",
              .headline = fmt::format("{} in {}",
                                      findings.empty() ? "No findings" : counted(findings.size(), "finding"),
                                      cabling_summary(graph)),
              .reasons = cabling_origin(cabling),
              .tone = passes ? "accept" : std::string(name_of(findings.front().severity)),
              .data = cable_table(graph)};
    page.sections = {
        {.title = "Fabric", .charts = {cabling_chart(graph, findings)}},
        {.title = "Findings", .tables = cabling_finding_tables(findings)},
        {.title = "Switches and cables", .tables = {switch_table(graph), page.data}, .folded = true}};
    return page;
}

}  // namespace assay::report
