#include "suite/cli/retest.h"

#include <set>

#include "report/render/fleet_page.h"
#include "suite/config/hosts.h"

namespace assay::suite {
namespace {

std::string folder_stem(const fs::path& folder) {
    return (fs::weakly_canonical(fs::absolute(folder)) / "").parent_path();
}

void warn_of_unrepaired(const FleetReport& fleet) {
    std::set<std::string> repaired;
    for (const Repair& row : fleet.repairs) {
        if (!row.round) repaired.insert(lower(row.node));
    }
    std::vector<std::string> names = nodes_with(fleet, Result::reject);
    std::erase_if(names, [&](const std::string& name) { return repaired.contains(lower(name)); });
    if (!names.empty())
        warn(fmt::format(
            "No new repair is on record for {}. They stay rejected until the sheet of --repairs has one.",
            slurm_host_list(names)));
}

}  // namespace

void RetestFlags::add_to(CLI::App& command) {
    CLI::Option* retest =
        command
            .add_option(
                "--retest", rounds,
                "The earlier rounds, the first one first. Boots only the nodes that they did not accept")
            ->type_name("DIR");
    command
        .add_option("--also", also, "Accepted nodes to test again too, as partners in the tests between nodes")
        ->type_name("HOSTS")
        ->needs(retest);
    repair.add_to(command);
}

std::string RetestFlags::first_key() const {
    const std::string file = rounds.empty() ? "" : folder_stem(rounds.front()) + ".key";
    return fs::exists(file) ? file : "";
}

FleetRequest RetestFlags::request(const Key& key, const fs::path& out) const {
    FleetRequest request{.rounds = {rounds.begin(), rounds.end()}, .inputs = {.keys = {key.public_pem()}}};
    if (!out.empty()) request.rounds.push_back(out);
    repair.apply(request, key);
    request.parties[key.fingerprint()] = "the collector";
    return request;
}

std::vector<std::string> RetestFlags::choose(std::vector<ListedNode>& nodes, const fs::path& out,
                                             const std::function<Key()>& key, bool fabric) const {
    // A mistake in the files must not wait for the end of the tests.
    const FleetRequest earlier = request(rounds.empty() ? Key::generate() : key());
    if (rounds.empty()) return {};
    for (const std::string& round : rounds) {
        if ((folder_stem(out) + "/").starts_with(folder_stem(round) + "/"))
            throw InputError("--out: {} is within the round {}. Give this round a new folder.", out.string(),
                             round);
    }
    const FleetReport fleet = judge_fleet(earlier);
    for (const Finding& finding : fleet.verdict.findings) {
        if (finding.rule == "round-missing")
            throw InputError("--retest: {}. {}", finding.message, finding.remedy);
        if (finding.severity != Severity::warning && finding.rule != "too-few-nodes")
            warn(fmt::format(
                "This stands against the whole fleet, and may need a test of all nodes, with --also: {}.",
                finding.message));
    }

    const std::vector<std::string> accepted = nodes_with(fleet, Result::accept);
    std::vector<std::string> partners;
    if (!also.empty()) add_hosts(partners, also);
    for (const std::string& name : partners) {
        if (std::ranges::count(nodes, name, &ListedNode::name) == 0)
            throw InputError("--also: {} is not in the node list.", name);
    }
    std::erase_if(nodes, [&](const ListedNode& node) {
        return std::ranges::count(accepted, node.name) > 0 && std::ranges::count(partners, node.name) == 0;
    });
    if (nodes.empty())
        throw InputError("--retest: every listed node is accepted. To test some again, name them with --also.");
    if (nodes.size() == 1 && fabric && fleet.fabric && !accepted.empty())
        throw InputError(
            "--retest: {} has no partner for the tests between nodes. Name accepted nodes that may be "
            "rebooted, as in --also '{}', or give --no-fabric.",
            nodes.front().name,
            slurm_host_list({accepted.begin(), accepted.begin() + std::min(std::ssize(accepted), 3L)}));

    std::vector<std::string> names, campaigns;
    names.reserve(nodes.size());
    for (const ListedNode& node : nodes) names.push_back(node.name);
    warn(fmt::format("Round {} tests {}: {}.", rounds.size() + 1, counted(names.size(), "node"),
                     slurm_host_list(names)));
    warn_of_unrepaired(fleet);
    for (const FleetRound& round : fleet.rounds) {
        if (round.campaign) campaigns.push_back(*round.campaign);
    }
    return campaigns;
}

}  // namespace assay::suite
