#include "report/verdict/fleet/fleet.h"

#include <fmt/core.h>

#include <cstring>

#include "report/base/text.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

// Nodes of the same kind are compared with each other. Part counts are not included, because a node with a
// missing part would then have no peers.
std::string kind_of(const Report& report) {
    std::vector<std::string> words{report.inventory.cpu.model.value_or("unknown CPU")};
    if (!report.inventory.gpus.empty()) {
        const Gpu& gpu = report.inventory.gpus.front();
        // By its PCI id alone, so that a node whose driver is missing keeps its peers.
        const std::string model = gpu_model_name({.vendor = gpu.vendor, .device_id = gpu.device_id});
        words.push_back(contains(model, gpu.device_id) ? model
                                                       : fmt::format("{} (device {})", model, gpu.device_id));
    }
    if (report.node.platform.kind != PlatformKind::bare_metal)
        words.push_back(
            report.node.platform.instance_type.value_or(std::string(name_of(report.node.platform.kind))));
    if (report.run.labels.contains(class_label)) words.push_back(report.run.labels.at(class_label));
    return join(words, ", ");
}

void add_cost(std::vector<Price>& costs, const Price& price) {
    auto total = std::ranges::find(costs, price.currency, &Price::currency);
    if (total == costs.end()) total = costs.insert(total, {0, price.currency});
    total->per_hour += price.per_hour;
}

}  // namespace

void Fleet::add_finding(const std::string& node, Finding finding) {
    findings_[node].push_back(std::move(finding));
}

void Fleet::add(const Report& report, const std::string& folder) {
    const auto campaign = report.run.labels.find(campaign_label);
    if (roster_ && !roster_->campaign.empty() &&
        (campaign == report.run.labels.end() || campaign->second != roster_->campaign)) {
        return add_finding("", {"other-campaign", Severity::incomplete, folder,
                                "This report does not belong to this campaign, so it was ignored",
                                "Move it out of the folder."});
    }
    report.members.empty() ? add_node(report, folder) : add_group(report);
}

void Fleet::add_node(const Report& report, const std::string& folder) {
    const std::string name = report.node.name.empty() ? folder : report.node.name;
    const auto [place, is_first] = nodes_.try_emplace(name);
    FleetNode& node = place->second;
    if (node.run_id == report.run.id) return;  // A copy of the same report.
    for (const Finding& finding : report.verdict.findings) add_finding(name, finding);
    if (!is_first) {
        // The findings of every report count, so that a good run cannot hide a bad one.
        add_finding(name, {"several-reports", Severity::incomplete, whole_node,
                           fmt::format("The reports {} and {} have the same node name",
                                       node.folder.value_or(""), folder),
                           "Give each node its own --name, and keep only the run that should count."});
        return;
    }
    node = {.folder = folder, .run_id = report.run.id, .kind = kind_of(report)};
    node.gpus = static_cast<int>(report.inventory.gpus.size());
    if (!report.cost.empty()) node.price = report.cost.front().price;
    scopes_.insert(report.run.plan +
                   (report.run.only.empty() ? "" : " (only " + join(report.run.only, ", ") + ")"));
    outliers_.add(*node.kind, name, report);
    drift_.add(*node.kind, name, report);
    serials_.add(name, report);
}

// A group's findings about one host are assigned to that node. The host's own verdict comes from its own
// report.
void Fleet::add_group(const Report& report) {
    std::set<std::string> hosts;
    for (const Member& member : report.members) {
        hosts.insert(member.host);
        if (member.folder && report.fabric) paired_.insert(member.host);
        if (member.folder) continue;
        add_finding(member.host,
                    {"silent", Severity::incomplete, whole_node, "It did not respond in the group run",
                     "Look at its console, then run it again."});
    }
    for (const Finding& finding : report.verdict.findings) {
        const std::string owner = Subject(finding.subject).without_port();
        if (finding.rule != "host") add_finding(hosts.contains(owner) ? owner : "", finding);
        // Either end may be at fault, so neither is accepted.
        for (const std::string& end : split(owner, "~")) {
            if (finding.rule != "corrupt-link" || end == owner || !hosts.contains(end)) continue;
            Finding doubt = finding;
            doubt.severity = Severity::incomplete;
            add_finding(end, doubt);
        }
    }
    if (report.fabric) fabric_ = report.fabric;
}

void Fleet::check_node_list() {
    std::set<std::string> listed;
    for (const RosterEntry& entry : roster_->nodes) {
        listed.insert(entry.name);
        for (const std::string& crash : entry.crashes) {
            add_finding(entry.name, {"crashed", Severity::incomplete, whole_node,
                                     "It rebooted before its run had finished, during " + crash,
                                     "Unless somebody restarted it, read its BMC's log and return it."});
        }
        if (!nodes_.contains(entry.name)) {
            add_finding(entry.name,
                        {"missing", Severity::incomplete, whole_node, "It gave no report",
                         "Check its power, its boot order and its MAC address, and look at its console."});
        } else if (roster_->fabric && !paired_.contains(entry.name)) {
            add_finding(entry.name, {"not-paired", Severity::incomplete, whole_node,
                                     "It was not tested against other nodes",
                                     "Fix what excluded this node or its partners, and start a new campaign."});
        }
    }
    for (const auto& [name, node] : nodes_) {
        if (!listed.contains(name))
            add_finding(name, {"unlisted", Severity::warning, whole_node, "It is not in the node list",
                               "Add it to the list, or remove its report."});
    }
}

std::string Fleet::scope() const {
    const std::size_t uncompared =
        std::ranges::count_if(nodes_, [](const auto& node) { return node.second.folder.has_value(); }) -
        outliers_.nodes_compared();
    std::string text = fmt::format("{} (plan: {}), each judged on its own", counted(nodes_.size(), "node"),
                                   scopes_.empty() ? "none" : some_of({scopes_.begin(), scopes_.end()}));
    text += uncompared == 0 ? " and compared with identical nodes."
                            : fmt::format(
                                  ". The speed of {} was not compared with other nodes, because that needs at "
                                  "least {} identical nodes.",
                                  counted(uncompared, "node"), fewest_identical_nodes);
    text += fabric_ ? fmt::format(" {} took part in {} of pair tests over {}.",
                                  counted(fabric_->hosts.size(), "node"),
                                  counted(fabric_->rounds.size(), "round"), fabric_->transport)
                    : " No pair tests were run between the nodes.";
    return text + (roster_ ? "" : " There was no node list, so a node that gave no report would go unnoticed.");
}

FleetReport Fleet::conclude(const std::vector<RejectedPart>& earlier, const std::optional<Price>& price) {
    if (roster_) check_node_list();
    outliers_.find(findings_);
    drift_.find(findings_);
    serials_.find(earlier, findings_);
    if (nodes_.empty())
        add_finding("", {"nothing-measured", Severity::incomplete, "fleet", "No node gave a report",
                         "Name the folder that contains the reports."});
    for (const auto& [name, found] : findings_) {
        if (!name.empty()) nodes_.try_emplace(name);
    }

    FleetReport fleet{.verdict = {.scope = scope(), .findings = findings_[""]},
                      .spreads = outliers_.spreads(),
                      .fabric = fabric_};
    if (roster_ && !roster_->campaign.empty()) fleet.campaign = roster_->campaign;
    std::vector<Finding> worst = fleet.verdict.findings;
    for (auto& [name, node] : nodes_) {
        node.name = name;
        std::set<std::string> said;
        for (Finding& finding : findings_[name]) {
            if (said.insert(finding.rule + finding.subject + finding.message).second)
                node.findings.push_back(std::move(finding));
        }
        std::ranges::stable_sort(node.findings, {}, &Finding::severity);
        node.result = result_of(node.findings);
        if (!node.findings.empty()) worst.push_back({.severity = node.findings.front().severity});
        if (!node.price) node.price = price;
        if (node.result == Result::reject && node.price) add_cost(fleet.rejected_cost, *node.price);
        for (RejectedPart& part : serials_.rejected_in(node)) fleet.rejected_parts.push_back(std::move(part));
        fleet.nodes.push_back(std::move(node));
    }
    std::ranges::sort(fleet.nodes, [](const FleetNode& a, const FleetNode& b) {
        return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    });
    std::ranges::stable_sort(fleet.verdict.findings, {}, &Finding::severity);
    fleet.verdict.result = result_of(worst);
    return fleet;
}

}  // namespace assay::report
