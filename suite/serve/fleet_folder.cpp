#include "suite/serve/fleet_folder.h"

#include <set>

#include "report/base/json.h"
#include "report/base/process.h"
#include "report/load/fleet_files.h"
#include "report/render/certificate.h"
#include "report/render/fleet_page.h"
#include "report/render/ticket_sheets.h"
#include "report/sign/encoding.h"

namespace assay::suite {
namespace {

// A node's tickets as text, with its own reports. A group's report tells of other nodes too, and is left out.
std::string pack_tickets(const FleetReport& fleet, const FleetNode& node, const std::vector<Ticket>& tickets,
                         StagedFolder& folder) {
    const std::string plain = file_safe(node.name);
    const std::string stem = fmt::format("{}/{}{}", packs_folder, plain,
                                         plain == node.name ? "" : "-" + hex(sha256(node.name)).substr(0, 12));
    folder.add(stem + ".txt", tickets_text(fleet, tickets));
    const TempFolder scratch(folder.path().parent_path(), "pack-");
    const fs::path tar = scratch.path() / "pack.tar";
    Command command{
        .arguments = {"tar", "--create", "--force-local", "--no-unquote", "--owner=0", "--group=0",
                      "--numeric-owner", "--file", tar, "--directory", folder.path(), stem + ".txt"},
        .hidden_variables = {"TAR_OPTIONS"}};
    for (const Attempt& attempt : node.history) {
        if (attempt.report) command.arguments.push_back(*attempt.report);
    }
    if (const Finished done = run_command(command, 600); !done.ok())
        throw InputError("The evidence for {} could not be packed: {}. Install tar, or free some space.",
                         node.name, trim(done.output));
    folder.add(stem + ".tar", read_file(tar));
    return stem + ".tar";
}

void pack_all_tickets(FleetReport& fleet, StagedFolder& folder) {
    std::map<std::string, std::vector<Ticket>> by_node;
    for (const Ticket& ticket : fleet.tickets) by_node[ticket.node].push_back(ticket);
    std::map<std::string, MaybeText> packs;
    for (const FleetNode& node : fleet.nodes) {
        if (by_node.contains(node.name) && node.report)
            packs[node.name] = pack_tickets(fleet, node, by_node.at(node.name), folder);
    }
    for (Ticket& ticket : fleet.tickets) ticket.pack = packs[ticket.node];
}

bool is_about_files_not_enclosed(const Finding& finding) {
    const std::set<std::string> rules{"tampered", "unreadable", "stray-file", "roll-not-called",
                                      "report-removed"};
    return rules.contains(finding.rule);
}

void distrust_fleet(FleetReport& fleet, const std::string& problem) {
    fleet.verdict.result = Result::incomplete;
    fleet.verdict.findings.insert(fleet.verdict.findings.begin(),
                                  {"signature", Severity::incomplete, "fleet",
                                   "This report does not verify: " + problem, "Restore it from a copy."});
    for (FleetNode& node : fleet.nodes) node.result = Result::incomplete;
}

}  // namespace

void write_fleet_report(FleetReport& fleet, StagedFolder& folder, const Key& key) {
    pack_all_tickets(fleet, folder);
    folder.add(report_file, fleet_report_json(fleet));
    folder.add("report.html", certificate_html(fleet, {key.fingerprint()}));
    folder.add("rejects.csv", table_csv(ticket_sheet(fleet)));
    folder.add("repairs.csv", table_csv(repairs_to_do(fleet)));
    folder.add("assets.csv", table_csv(asset_sheet(fleet)));
    std::vector<std::string> out = nodes_with(fleet, Result::reject);
    std::ranges::move(nodes_with(fleet, Result::incomplete), std::back_inserter(out));
    folder.add("rejects.hosts", slurm_host_list(out) + "\n");
    folder.publish(key);
}

RejudgedFleet judge_fleet_again(const fs::path& folder, const LoadOptions& options) {
    LoadedFleet loaded = load_fleet_report(folder);
    FleetReport& as_signed = loaded.report;
    if (loaded.verification.result == Trust::broken) {
        distrust_fleet(as_signed, loaded.verification.problems.front());
        return {std::move(as_signed), loaded.verification.problems.front()};
    }
    if (!loaded.verification.files.contains(fleet_inputs_file))
        throw InputError(
            "{}: does not hold its nodes' reports. Read it with 'assay show', or give those reports "
            "to 'assay fleet' again.",
            folder.string());
    FleetRequest request{.inputs = from_json<FleetInputs>(loaded.verification.files.at(fleet_inputs_file),
                                                          folder / fleet_inputs_file),
                         .parties = as_signed.parties,
                         .kept = std::map<std::string, std::vector<Finding>>()};
    if (options.order) request.inputs.order = options.order;
    if (!options.baselines.empty()) request.inputs.baselines = options.baselines;
    for (std::size_t round = 1; round <= std::max<std::size_t>(as_signed.rounds.size(), 1); ++round)
        request.rounds.push_back(folder / enclosed_folder / std::to_string(round));
    const auto keep = [&](const std::string& node, const std::vector<Finding>& findings) {
        for (const Finding& finding : findings) {
            if (is_about_files_not_enclosed(finding)) (*request.kept)[node].push_back(finding);
        }
    };
    keep("", as_signed.verdict.findings);
    for (const FleetNode& node : as_signed.nodes) keep(node.name, node.findings);
    return {judge_fleet(request)};
}

}  // namespace assay::suite
