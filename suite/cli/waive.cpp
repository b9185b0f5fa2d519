#include "report/input/sheet.h"
#include "report/load/fleet_files.h"
#include "report/verdict/fleet/repair_log.h"
#include "report/verdict/fleet/waivers.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct WaiveOptions {
    bool json = false;
    fs::path folder, key, out;
    std::string node, part, reason, until;
    std::vector<std::string> rules;
};

const FleetNode& node_to_waive(const FleetReport& fleet, const std::string& name) {
    const auto node = std::ranges::find(fleet.nodes, name, &FleetNode::name);
    if (node != fleet.nodes.end()) return *node;
    throw InputError("--node: this fleet has no node '{}'. Give the name that its report has.", name);
}

// As the tickets have it, where the finding is on one.
Asset waived_part(const FleetReport& fleet, const FleetNode& node, const Finding& finding) {
    for (const Ticket& ticket : fleet.tickets) {
        const auto is_it = [&](const Finding& other) { return is_same_finding(other, finding); };
        if (ticket.node == node.name && std::ranges::any_of(ticket.findings, is_it)) return ticket.part;
    }
    for (const Asset& part : node.assets) {
        if (is_serial_of(finding.subject, part) || part.slot == finding.subject) return part;
    }
    if (finding.subject == whole_node && !node.assets.empty()) return node.assets.front();
    return {.kind = node.name.empty() ? "link" : "device", .slot = finding.subject};
}

void check_rule_can_be_waived(const FleetNode& node, const std::string& rule) {
    std::set<std::string> standing;
    for (const Finding& finding : node.findings) {
        if (finding.severity == Severity::warning) continue;
        if (finding.rule == rule && !can_be_waived(finding))
            throw InputError("--rule: {} cannot be waived, because it is about evidence that is lacking. {}",
                             rule, finding.remedy);
        standing.insert(finding.rule);
    }
    if (standing.contains(rule)) return;
    throw InputError(
        "--rule: no finding '{}' stands against {}. {}", rule,
        node.name.empty() ? "the fleet as a whole; for a node's, add --node" : node.name,
        standing.empty() ? "It needs no waiver." : suggest(rule, {standing.begin(), standing.end()}));
}

std::vector<WaiverTerms> waivers_for(const FleetReport& fleet, const WaiveOptions& options) {
    const FleetNode whole{.findings = fleet.verdict.findings};
    const FleetNode& node = options.node.empty() ? whole : node_to_waive(fleet, options.node);
    for (const std::string& rule : options.rules) check_rule_can_be_waived(node, rule);
    const auto own = std::ranges::find(fleet.reports, node.report, &EnclosedReport::folder);
    const std::string& report = (own == fleet.reports.end() ? fleet.reports.front() : *own).sha256;
    std::vector<WaiverTerms> waivers;
    std::set<std::string> parts, chosen;
    for (const Finding& finding : node.findings) {
        if (finding.severity == Severity::warning || std::ranges::count(options.rules, finding.rule) == 0)
            continue;
        const Asset part = waived_part(fleet, node, finding);
        parts.insert(describe_asset(part));
        if (!options.part.empty() && !is_serial_of(options.part, part) && options.part != part.slot) continue;
        chosen.insert(describe_asset(part));
        waivers.push_back({node.name, finding.rule, finding.subject, describe_asset(part),
                           own_evidence(finding), report, trim(options.reason), ""});
    }
    if (chosen.size() != 1)
        throw InputError(
            "A waiver covers one part. Give --part with the serial or the slot of one of these: {}.",
            join({parts.begin(), parts.end()}, "; "));
    return waivers;
}

ExitCode waive(const WaiveOptions& options) {
    const std::string until = at_place("--until", [&] { return read_date(options.until); });
    const std::string today = day_of(std::time(nullptr));
    if (until.size() != today.size() || until < today)
        throw InputError("--until: give the last day on which the waiver holds, such as {} or later.", today);
    if (trim(options.reason).empty()) throw InputError("--reason: say why the finding is accepted.");
    const Key key = Key::load_private(options.key);
    const LoadedFleet fleet = load_fleet_report(options.folder);
    if (fleet.verification.result == Trust::broken)
        throw InputError("{}/{}. Restore it from a copy.", options.folder.string(),
                         fleet.verification.problems.front());
    if (fleet.report.reports.empty())
        throw InputError("{}: does not hold its nodes' reports. Give them to 'assay fleet' again.",
                         options.folder.string());

    std::string text = fs::exists(options.out) ? read_file(options.out, written_limit) : "";
    parse_waivers(text, options.out);  // Another kind of file is never added to.
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    std::vector<WaiverTerms> waivers = waivers_for(fleet.report, options);
    std::string said;
    for (WaiverTerms& terms : waivers) {
        terms.until = until;
        if (const std::string line = sign_waiver(terms, key); !contains(text, line)) text += line;
        said += wrap(printable(fmt::format("Waived until {}: {} on {}: {}", until, terms.rule, terms.part,
                                           terms.evidence)),
                     2);
    }
    replace_file(options.out, text);
    options.json ? print_json({{"waivers", encode(waivers)}})
                 : print(said + wrap(printable(fmt::format("Give it to 'assay fleet' with --waivers {}.",
                                                           options.out.string())),
                                     2));
    return exit_done;
}

}  // namespace

void add_waive(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "waive", "Sign a waiver of one finding in a fleet's report", status, waive);
    command->add_option("folder", options->folder, "The fleet's report that has the finding")
        ->type_name("DIR")
        ->required();
    command->add_option("--node", options->node, "Its node (default: a finding about the whole fleet)")
        ->type_name("NAME");
    command->add_option("--rule", options->rules, "Its rule. Each of several gets its own waiver")
        ->type_name("RULE")
        ->required()
        ->delimiter(',')
        ->allow_extra_args(false);
    command->add_option("--part", options->part, "Its part, if several have that finding")
        ->type_name("SERIAL|SLOT");
    command->add_option("--reason", options->reason, "Why it is accepted")->type_name("TEXT")->required();
    command->add_option("--until", options->until, "The last day on which the waiver holds")
        ->type_name("DATE")
        ->required();
    command->add_option("--key", options->key, "The private key to sign it with")
        ->type_name("FILE.key")
        ->required();
    command->add_option("--out", options->out, "The file of waivers to add it to")
        ->type_name("FILE")
        ->required();
}

}  // namespace assay::suite
