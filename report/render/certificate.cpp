#include "report/render/certificate.h"

#include <set>

#include "report/base/text.h"
#include "report/render/fleet_page.h"
#include "report/render/ticket_sheets.h"
#include "report/verdict/fleet/assets.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// The sheet must fit one page of A4 or Letter. These are its lines, and the characters in each.
constexpr std::size_t sheet_lines = 45;
constexpr std::size_t sheet_width = 100;
constexpr std::size_t longest_sheet_cell = 160;

std::string party_name(const FleetReport& fleet, const std::string& fingerprint, bool with_key) {
    if (!fleet.parties.contains(fingerprint)) return fingerprint;
    return shorten(fleet.parties.at(fingerprint), 30) + (with_key ? ", " + fingerprint : "");
}

std::string span_of_days(const std::string& first, const std::string& last) {
    if (first.empty()) return "on an unknown date";
    return first == last ? first : first + " to " + last;
}

std::string testing_dates(const FleetReport& fleet) {
    std::string first, last;
    for (const FleetRound& round : fleet.rounds) {
        if (first.empty() || (!round.first_day.empty() && round.first_day < first)) first = round.first_day;
        last = std::max(last, round.last_day);
    }
    const auto repairs =
        std::ranges::count_if(fleet.repairs, [](const Repair& row) { return row.round.has_value(); });
    return fmt::format("{}, in {}, with {}", span_of_days(first, last),
                       counted(std::max<std::size_t>(fleet.rounds.size(), 1), "round"),
                       counted(repairs, "repair"));
}

std::string burn_in_length(const FleetReport& fleet) {
    const bool has_accepted = std::ranges::count(fleet.nodes, Result::accept, &FleetNode::result) > 0;
    std::vector<double> seconds;
    for (const FleetNode& node : fleet.nodes) {
        if (has_accepted ? node.result == Result::accept : node.run_id.has_value())
            seconds.push_back(node.burn_in_seconds);
    }
    const std::size_t without = std::ranges::count(seconds, 0);
    if (without == seconds.size()) return "None";
    std::erase(seconds, 0);
    const std::string length = spelled_seconds(std::ranges::min(seconds));
    if (without > 0)
        return fmt::format("At least {} on {}, and none on {}", length, counted(seconds.size(), "node"),
                           without);
    return fmt::format("At least {} on every {} node", length, has_accepted ? "accepted" : "tested");
}

std::string accepted_parts(const FleetReport& fleet) {
    std::size_t nodes = 0;
    std::map<std::string, std::size_t> counts;
    for (const FleetNode& node : fleet.nodes) {
        if (node.result != Result::accept) continue;
        ++nodes;
        for (const Asset& part : node.assets) ++counts[part.kind];
    }
    std::vector<std::string> parts{fmt::format("{} of {}", nodes, counted(fleet.nodes.size(), "node"))};
    for (const auto& [kind, noun] : {std::pair{"gpu", "GPU"}, {"disk", "disk"}, {"nic", "network port"}}) {
        if (counts[kind] > 0) parts.push_back(counted(counts[kind], noun));
    }
    return join(parts, ", ");
}

Table certificate_facts(const FleetReport& fleet, const std::vector<std::string>& signers) {
    Table table;
    const auto add = [&](const char* name, const std::string& value) { table.rows.push_back({name, value}); };
    add("Order", fleet.contract ? fleet.contract->name : "None that applies to all nodes");
    if (fleet.contract && !fleet.contract->sha256.empty()) add("Its SHA-256", fleet.contract->sha256);
    add("Tested", testing_dates(fleet));
    add("Burn-in", burn_in_length(fleet));
    if (const auto& soak = fleet.soak) {
        add("Soak", fmt::format("{} on {}, with a goodput of {:.2f}% and {}", spelled_seconds(soak->seconds),
                                counted(soak->hosts.size(), "node"), 100 * soak->goodput,
                                counted(soak->interruptions, "interruption")));
    }
    add("Accepted", accepted_parts(fleet));
    const auto has_warning = [&](const char* rule) {
        return std::ranges::count(fleet.verdict.findings, rule, &Finding::rule) > 0;
    };
    add("Evidence", counted(fleet.reports.size(), "signed report") +
                        (has_warning("signers-unchecked") ? ", whose signers were not checked" : ""));
    add("Issued", fleet.made.substr(0, 10));
    for (const std::string& signer : signers) add("Signed by", party_name(fleet, signer, true));
    return table;
}

// The terms that were not met come first, in case there is no room for all.
Table contract_terms(const FleetReport& fleet) {
    Table table{"Contract", {"Term", "Ordered", "Measured", "Met"}, {}};
    std::vector<ContractTerm> terms = fleet.contract.value_or(Contract{}).terms;
    std::ranges::stable_partition(terms, [](const ContractTerm& term) { return term.met != Answer::yes; });
    constexpr std::array answers{"not shown", "yes", "NO"};
    for (const ContractTerm& term : terms)
        table.rows.push_back(
            {term.what, term.ordered, term.measured, answers.at(static_cast<std::size_t>(term.met))});
    return table;
}

// The sheet has room only for who accepted what, and until when.
Table applied_waivers(const FleetReport& fleet, bool in_full) {
    Table table{"Waivers", {"Node", "Until", "Finding", "Reason", "Signed by"}, {}};
    for (const Waiver& waiver : fleet.waivers) {
        const WaiverTerms& terms = waiver.terms;
        const std::vector<std::string> row{
            terms.node, terms.until,
            fmt::format("{} on {}{}", terms.rule, terms.part, in_full ? ": " + terms.evidence : ""),
            terms.reason, party_name(fleet, waiver.signer, false)};
        if (waiver.state == WaiverState::applied && std::ranges::count(table.rows, row) == 0)
            table.rows.push_back(row);
    }
    return table;
}

std::vector<std::string> waiver_keys(const FleetReport& fleet) {
    std::set<std::string> lines;
    for (const Waiver& waiver : fleet.waivers) {
        if (waiver.state == WaiverState::applied && fleet.parties.contains(waiver.signer))
            lines.insert("Waivers are signed by " + party_name(fleet, waiver.signer, true));
    }
    return {lines.begin(), lines.end()};
}

// Drops the rows beyond `lines`, and returns how many lines the table takes.
std::size_t fit_on_sheet(Table& table, std::size_t lines) {
    std::size_t used = table.header.empty() ? 0 : 3;
    for (std::size_t kept = 0; kept < table.rows.size(); ++kept) {
        std::size_t length = 0;
        for (std::string& cell : table.rows[kept]) length += (cell = shorten(cell, longest_sheet_cell)).size();
        // A cell wraps within its own column, so a long row takes more lines than its length suggests.
        const std::size_t needed = length <= sheet_width * 2 / 3 ? 1 : 1 + 3 * length / (2 * sheet_width);
        if (used + needed > lines) {
            const std::size_t left = table.rows.size() - kept;
            table.rows.resize(kept);
            table.rows.push_back({fmt::format("And {} more, which are listed behind this sheet.", left)});
            return used + 1;
        }
        used += needed;
    }
    return used;
}

std::string sheet_table_html(const Table& table) {
    std::string html = table.title.empty() ? "" : "<h3>" + html_escaped(table.title) + "</h3>\n";
    if (table.rows.empty()) return html + "<p>None.</p>\n";
    const auto row_of = [&](const std::vector<std::string>& cells, bool is_header) {
        std::string row = "<tr>";
        for (const std::string& cell : cells) {
            const bool is_name = is_header || (table.header.empty() && &cell == cells.data());
            row += fmt::format("<{0}{1}>{2}</{0}>", is_name ? "th" : "td",
                               cells.size() == 1  ? " colspan=5"
                               : cell.size() < 12 ? " class=term"
                                                  : "",
                               html_escaped(cell));
        }
        return row + "</tr>\n";
    };
    html += "<div class=table><table>\n" + (table.header.empty() ? "" : row_of(table.header, true));
    for (const auto& row : table.rows) html += row_of(row, false);
    return html + "</table></div>\n";
}

Section certificate_sheet(const FleetReport& fleet, const std::vector<std::string>& signers,
                          std::size_t lines) {
    Table facts = certificate_facts(fleet, signers), terms = contract_terms(fleet),
          waivers = applied_waivers(fleet, false);
    lines -= std::min(lines, fit_on_sheet(facts, 16));
    lines -= std::min(lines, fit_on_sheet(waivers, lines / 2));
    fit_on_sheet(terms, lines);
    const bool is_accepted = fleet.verdict.result == Result::accept;
    const std::string html =
        "<div class=certificate>\n" + sheet_table_html(facts) +
        (fleet.contract ? sheet_table_html(terms) : "") + sheet_table_html(waivers) +
        "<p>This sheet is a view of a signed folder. 'assay verify' checks that folder with every report in "
        "it, and "
        "lists all who have signed it.</p>\n" +
        (is_accepted
             ? "<div class=hands><span>For the buyer: name, date, signature</span><span>For the provider: "
               "name, date, signature</span></div>\n"
             : "") +
        "</div>\n";
    return {.title = is_accepted ? "Certificate" : "Not a certificate: the fleet is not accepted",
            .charts = {{html}}};
}

std::string repair_sentence(const Repair& row) {
    return fmt::format("{} was {}{}{}", row.part.empty() ? "The node" : row.part, name_of(row.action),
                       row.new_part ? " by " + *row.new_part : "",
                       row.ticket.empty() ? "" : ", ticket " + row.ticket);
}

std::string attempt_summary(const Attempt& attempt) {
    if (attempt.findings.empty()) return "";
    const Finding& first = attempt.findings.front();
    const std::size_t more = attempt.findings.size() - 1;
    return fmt::format("[{}] {}{}{}", first.rule,
                       first.part && first.subject != whole_node ? *first.part + ": " : "", first.message,
                       more == 0 ? "" : fmt::format(" (and {})", counted(more, "more finding")));
}

// Every test and repair of the nodes that ever failed, or were worked on.
Table repair_history(const FleetReport& fleet) {
    Table table{"Tests and repairs", {"Node", "Date", "Event", "Result", "Details"}, {}};
    std::map<std::string, std::vector<const Repair*>> repairs;
    for (const Repair& row : fleet.repairs) repairs[lower(row.node)].push_back(&row);
    const auto add_repairs = [&](std::vector<const Repair*>& rows, int round) {
        for (const Repair*& row : rows) {
            if (row == nullptr || (round > 0 && row->round.value_or(round + 1) > round)) continue;
            table.rows.push_back(
                {row->node, row->date, "Repair", row->round ? "" : "cleared no reject", repair_sentence(*row)});
            row = nullptr;
        }
    };
    for (const FleetNode& node : fleet.nodes) {
        std::vector<const Repair*>& rows = repairs[lower(node.name)];
        const auto failed = [](const Attempt& attempt) { return attempt.result != Result::accept; };
        if (rows.empty() && (fleet.rounds.size() < 2 || std::ranges::none_of(node.history, failed))) continue;
        for (const Attempt& attempt : node.history) {
            add_repairs(rows, attempt.round);
            if (attempt.report) table.links[{table.rows.size(), 2}] = *attempt.report + "/report.html";
            table.rows.push_back({node.name, attempt.started.substr(0, 10),
                                  fmt::format("Round {}", attempt.round), std::string(name_of(attempt.result)),
                                  attempt_summary(attempt)});
        }
        add_repairs(rows, 0);
    }
    for (auto& [name, rows] : repairs) add_repairs(rows, 0);
    return table;
}

Table round_list(const FleetReport& fleet) {
    Table table{"Rounds", {"Round", "Folder", "Dates", "Nodes tested"}, {}};
    for (const FleetRound& round : fleet.rounds)
        table.rows.push_back({std::to_string(table.rows.size() + 1), round.name,
                              span_of_days(round.first_day, round.last_day), std::to_string(round.nodes)});
    return table;
}

Table asset_list(const FleetReport& fleet) {
    Table table{"Assets", {"Node", "Result", "Location", "Serial", "GPUs", "Disks"}, {}};
    for (const FleetNode& node : fleet.nodes) {
        std::map<std::string, std::vector<std::string>> serials;
        for (const Asset& part : node.assets) {
            if (!part.serial.empty() || !part.uuid.empty())
                serials[part.kind].push_back(part.serial.empty() ? part.uuid : part.serial);
        }
        if (node.report) table.links[{table.rows.size(), 0}] = *node.report + "/report.html";
        table.rows.push_back({node.name, std::string(name_of(node.result)), location_of(node),
                              join(serials["node"], " "), join(serials["gpu"], " "),
                              join(serials["disk"], " ")});
    }
    return table;
}

// The sections that follow the first of the fleet's page.
void add_certificate_records(const FleetReport& fleet, Page& page) {
    page.sections.insert(page.sections.begin() + 1,
                         {{.title = "Repair history", .tables = {round_list(fleet), repair_history(fleet)}},
                          {.title = "Contract and waivers in full",
                           .lines = waiver_keys(fleet),
                           .tables = {contract_terms(fleet), applied_waivers(fleet, true)}},
                          {.title = "Assets",
                           .lines = {"Each node's name leads to its own report. assets.csv also has the memory "
                                     "modules, NICs and transceivers."},
                           .tables = {asset_list(fleet)}}});
}

}  // namespace

std::string certificate_html(const FleetReport& fleet, const std::vector<std::string>& signers,
                             const std::string& folder) {
    Page page = fleet_page(fleet);
    if (fleet.verdict.result == Result::accept) page.title = "Certificate of acceptance";
    add_certificate_records(fleet, page);
    std::size_t lines = sheet_lines;
    for (std::string& reason : page.reasons) {
        reason = shorten(reason, 4 * sheet_width);
        lines -= std::min(lines, 1 + reason.size() / sheet_width);
    }
    page.sections.insert(page.sections.begin(), certificate_sheet(fleet, signers, lines));
    for (Section& section : page.sections) {
        for (Table& table : section.tables) {
            for (auto& [cell, path] : table.links)
                path = folder.empty() ? path : fmt::format("{}/{}", folder, path);
        }
    }
    return page_html(page);
}

std::string certificate_text(const FleetReport& fleet, const std::vector<std::string>& signers, bool all) {
    Page page = fleet_page(fleet);
    if (all) {
        add_certificate_records(fleet, page);
    } else {
        page.sections.resize(1);
        page.sections.push_back(
            {.title = "Terms", .tables = {contract_terms(fleet), applied_waivers(fleet, false)}});
    }
    page.sections.insert(page.sections.begin(),
                         {.title = "Summary", .tables = {certificate_facts(fleet, signers)}});
    return page_text(page);
}

std::string fleet_text(const FleetReport& fleet) {
    Page page = fleet_page(fleet);
    page.sections.resize(1);  // The rest is for the HTML.
    std::vector<Table>& tables = page.sections.front().tables;
    tables.insert(tables.end(), {applied_waivers(fleet, false), fleet_warnings(fleet)});
    return page_text(page);
}

}  // namespace assay::report
