#include "report/render/ticket_sheets.h"

#include <set>

#include "report/base/text.h"
#include "report/verdict/fleet/assets.h"

namespace assay::report {
namespace {

class NodesByName {
public:
    explicit NodesByName(const FleetReport& fleet) {
        for (const FleetNode& node : fleet.nodes) nodes_[node.name] = &node;
    }
    const FleetNode& at(const std::string& name) const {
        return nodes_.contains(name) ? *nodes_.at(name) : none_;
    }

private:
    std::map<std::string, const FleetNode*> nodes_;
    FleetNode none_;
};

std::vector<std::string> node_list_headers(const FleetReport& fleet) {
    std::set<std::string> headers;
    for (const FleetNode& node : fleet.nodes) {
        for (const auto& [header, cell] : node.columns) headers.insert(header);
    }
    return {headers.begin(), headers.end()};
}

void add_node_list_cells(std::vector<std::string>& row, const FleetNode& node,
                         const std::vector<std::string>& headers) {
    for (const std::string& header : headers)
        row.push_back(node.columns.contains(header) ? node.columns.at(header) : "");
}

std::string ticket_rules(const Ticket& ticket) {
    std::vector<std::string> rules;
    for (const Finding& finding : ticket.findings) {
        if (std::ranges::count(rules, finding.rule) == 0) rules.push_back(finding.rule);
    }
    return join(rules, " ");
}

std::string ticket_evidence(const Ticket& ticket) {
    const std::size_t more = ticket.findings.size() - 1;
    return ticket.findings.front().message +
           (more == 0 ? "" : fmt::format(" (and {})", counted(more, "more finding")));
}

std::string machine_serial(const FleetNode& node) {
    return node.assets.empty() ? "" : node.assets.front().serial;
}

// A spreadsheet would round a long number, and drop its first zeros.
std::string serial_as_text(const std::string& serial) {
    return parse_number<double>(serial) ? "SN " + serial : serial;
}

}  // namespace

std::string location_of(const FleetNode& node) {
    std::vector<std::string> cells;
    cells.reserve(node.columns.size());
    for (const auto& [header, cell] : node.columns) cells.push_back(fmt::format("{} {}", header, cell));
    return join(cells, ", ");
}

Table ticket_table(const FleetReport& fleet) {
    Table table{"Tickets", {"node", "severity", "rule", "part", "evidence", "remedy"}, {}};
    for (const Ticket& ticket : fleet.tickets) {
        if (ticket.findings.empty()) continue;
        const Finding& first = ticket.findings.front();
        if (ticket.pack) table.links[{table.rows.size(), 0}] = *ticket.pack;
        table.rows.push_back({ticket.node, std::string(name_of(first.severity)), ticket_rules(ticket),
                              describe_asset(ticket.part), ticket_evidence(ticket), first.remedy});
    }
    return table;
}

Table ticket_sheet(const FleetReport& fleet) {
    const NodesByName nodes(fleet);
    const std::vector<std::string> headers = node_list_headers(fleet);
    Table table = ticket_table(fleet);
    table.header.insert(table.header.end(), {"serial", "uuid", "slot", "node serial", "evidence file"});
    table.header.insert(table.header.end(), headers.begin(), headers.end());
    auto row = table.rows.begin();
    for (const Ticket& ticket : fleet.tickets) {
        if (ticket.findings.empty()) continue;
        const FleetNode& node = nodes.at(ticket.node);
        row->insert(row->end(), {ticket.part.serial, ticket.part.uuid, ticket.part.slot, machine_serial(node),
                                 ticket.pack.value_or(join(ticket.reports, " "))});
        add_node_list_cells(*row++, node, headers);
    }
    return table;
}

std::string tickets_text(const FleetReport& fleet, const std::vector<Ticket>& tickets) {
    const auto line = [](const char* label, const std::string& text) {
        return text.empty() ? "" : wrap(fmt::format("{:<10}{}", label, printable(text)), 10);
    };
    std::vector<std::string> texts;
    for (const Ticket& ticket : tickets) {
        if (ticket.findings.empty()) continue;
        const auto node = std::ranges::find(fleet.nodes, ticket.node, &FleetNode::name);
        std::string& text = texts.emplace_back();
        if (node != fleet.nodes.end()) {
            const std::string serial = machine_serial(*node);
            text += line("Node", node->name + (serial.empty() ? "" : ", serial " + serial));
            text += line("Location", location_of(*node));
        }
        text += line("Part", describe_asset(ticket.part)) + line("UUID", ticket.part.uuid);
        text += line("Remedy", ticket.findings.front().remedy);
        for (const Finding& finding : ticket.findings)
            text += line("Evidence",
                         fmt::format("{} [{}] {}", name_of(finding.severity), finding.rule, finding.message));
        text += line("Reports", join(ticket.reports, ", "));
    }
    return texts.empty() ? "No part is faulty.\n" : join(texts, "\n");
}

Table repairs_to_do(const FleetReport& fleet) {
    Table table{"", {"node", "part", "action", "date", "ticket", "description"}, {}};
    for (const Repair& done : fleet.repairs)
        table.rows.push_back({done.node, serial_as_text(done.part), std::string(name_of(done.action)),
                              done.date, done.ticket, ""});
    for (const Ticket& ticket : fleet.tickets) {
        const Asset& part = ticket.part;
        const std::string& name = !part.serial.empty() ? part.serial
                                  : !part.uuid.empty() ? part.uuid
                                                       : part.slot;
        table.rows.push_back({ticket.node.empty() ? "fabric" : ticket.node, serial_as_text(name), "", "", "",
                              describe_asset(part)});
    }
    return table;
}

Table asset_sheet(const FleetReport& fleet) {
    const std::vector<std::string> headers = node_list_headers(fleet);
    Table table{"Assets", {"node", "result", "kind", "model", "serial", "uuid", "slot"}, {}};
    table.header.insert(table.header.end(), headers.begin(), headers.end());
    for (const FleetNode& node : fleet.nodes) {
        for (const Asset& part : node.assets) {
            table.rows.push_back({node.name, std::string(name_of(node.result)), part.kind, part.model,
                                  part.serial, part.uuid, part.slot});
            add_node_list_cells(table.rows.back(), node, headers);
        }
    }
    return table;
}

}  // namespace assay::report
