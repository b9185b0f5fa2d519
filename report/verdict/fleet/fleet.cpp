#include "report/verdict/fleet/fleet.h"

#include <fmt/core.h>

#include <cstring>

#include "report/base/text.h"
#include "report/input/dates.h"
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

// A clock that is ahead would make every retest look older.
std::int64_t start_of(const Run& run) try {
    const ClockTime time = read_time(run.started);
    return time.seconds > std::time(nullptr) + 24 * 3600L ? 0 : time.seconds - time.offset.value_or(0);
} catch (const InputError&) {
    return 0;
}

// A few retested hosts may all be slow, and so are compared with the ports of the whole fleet.
std::vector<std::pair<std::string, Finding>> slower_than_fleet(const Fabric& retest, const Fabric& fleet) {
    std::vector<std::pair<std::string, Finding>> found;
    for (std::size_t rail = 0; rail < retest.rails.size(); ++rail) {
        const auto usual = std::ranges::find(fleet.rails, retest.rails[rail].name, &FabricRail::name);
        std::map<std::string, double> best;
        for (const PairTest& test : retest.tests) {
            for (const int host : {test.a, test.b}) {
                double& rate = best[retest.hosts.at(host).name];
                if (rail < test.rates.size()) rate = std::max(rate, test.rates[rail]);
            }
        }
        for (const auto& [host, rate] : best) {
            if (usual == fleet.rails.end() || rate >= usual->pass_mark) continue;
            found.emplace_back(
                host, Finding{"outlier", Severity::incomplete, Subject::on_port(host, usual->name),
                              fmt::format("This port's best rate in the pair tests is {}: the pass mark of the "
                                          "whole fleet is {}",
                                          scaled(rate, Unit::bytes_per_second),
                                          scaled(usual->pass_mark, Unit::bytes_per_second)),
                              "Test it again, with accepted nodes as its partners.", FindingSource::siblings});
        }
    }
    return found;
}

// The gravest first, and each only once.
std::vector<Finding> distinct_findings(std::vector<Finding> findings) {
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    std::set<std::string> said;
    std::erase_if(findings,
                  [&](const Finding& f) { return !said.insert(f.rule + f.subject + f.message).second; });
    return findings;
}

}  // namespace

Fleet::Fleet(std::optional<Roster> roster, std::vector<Repair> repairs)
    : has_node_list_(roster.has_value()), history_(std::move(repairs)) {
    start_round(std::move(roster));
}

void Fleet::start_round(std::optional<Roster> roster) {
    roster_ = std::move(roster);
    booted_.clear();
    rounds_.emplace_back();
    if (!roster_) return;
    for (const std::string& campaign : roster_->follows) {
        if (std::ranges::count(rounds_, campaign, &FleetRound::campaign) > 0) continue;
        add_finding("", {"round-missing", Severity::incomplete, "fleet",
                         fmt::format("Round {} is a retest that follows the campaign {}, which was not given "
                                     "before it",
                                     rounds_.size(), campaign),
                         "Name the folder of every round, from the first to the last."});
    }
    if (!roster_->campaign.empty()) rounds_.back().campaign = roster_->campaign;
    if (rounds_.size() == 1) all_need_pairs_ = roster_->fabric;
    for (const RosterEntry& entry : roster_->nodes) {
        booted_[entry.name] = entry.booted;
        if (roster_->fabric && entry.booted > 0) need_pairs_.insert(entry.name);
        RosterEntry& listed = listed_[entry.name];
        if (!entry.columns.empty()) listed.columns = entry.columns;
    }
}

void Fleet::next_round(std::optional<Roster> roster) {
    end_round();
    start_round(std::move(roster));
}

void Fleet::add_finding(const std::string& node, Finding finding) {
    findings_[node].push_back(std::move(finding));
}

void Fleet::add_link_finding(const std::string& node, Finding finding) {
    history_.add_link_finding(node, std::move(finding));
}

// A new node's clock is often wrong, so the collector's is preferred.
std::int64_t Fleet::time_of(const Report& report) const {
    const auto boot_of = [&](const std::string& name) { return booted_.contains(name) ? booted_.at(name) : 0; };
    std::int64_t booted = boot_of(report.node.name);
    for (const Member& member : report.members) booted = std::max(booted, boot_of(member.host));
    return booted > 0 ? booted : start_of(report.run);
}

void Fleet::add(const Report& report, const std::string& folder, const EnclosedReport& copy) {
    const auto campaign = report.run.labels.find(campaign_label);
    const RunOrigin origin{folder, copy, time_of(report)};
    if (roster_ && !roster_->campaign.empty() &&
        (campaign == report.run.labels.end() || campaign->second != roster_->campaign)) {
        history_.ignore_group();
        return add_finding("", {"other-campaign", Severity::incomplete, folder,
                                "This report does not belong to this campaign, so it was ignored",
                                "Move it out of the folder."});
    }
    if (is_soak_part(report)) return add_soak_part(report, origin);
    report.members.empty() ? add_node(report, origin) : add_group(report, origin);
}

void Fleet::add_node(const Report& report, const RunOrigin& origin) {
    const std::string name = report.node.name.empty() ? origin.folder : report.node.name;
    const Admission admission = history_.add_run(name, report, origin);
    if (admission == Admission::ignored) return;
    FleetRound& round = rounds_.back();
    ++round.nodes;
    if (origin.time > 0) {
        const auto seconds = static_cast<std::int64_t>(std::clamp(report.run.seconds, 0.0, 1e8));
        round.first_day =
            round.first_day.empty() ? day_of(origin.time) : std::min(round.first_day, day_of(origin.time));
        round.last_day = std::max(round.last_day, day_of(origin.time + seconds));
    }
    FleetNode& node = nodes_[name];
    if (admission == Admission::supplements) return outliers_.add(node.kind.value_or(""), name, report);

    node = {.folder = origin.folder, .run_id = report.run.id, .kind = kind_of(report)};
    node.gpus = static_cast<int>(report.inventory.gpus.size());
    if (!origin.copy.folder.empty()) node.report = origin.copy.folder;
    if (report.burn_in) node.burn_in_seconds = report.burn_in->seconds;
    if (!report.cost.empty()) node.price = report.cost.front().price;
    plans_[name] =
        report.run.plan + (report.run.only.empty() ? "" : " (only " + join(report.run.only, ", ") + ")");
    outliers_.forget(name);
    outliers_.add(*node.kind, name, report);
    drift_.add(*node.kind, name, report);
    contract_.add_node(name, report);
    port_drift_.add(*node.kind, name, report);
}

// A group's findings about one host are assigned to that node. The host's own verdict comes from its own
// report.
void Fleet::add_group(const Report& report, const RunOrigin& origin) {
    if (!history_.add_group(report, origin)) return;
    std::set<std::string> hosts;
    for (const Member& member : report.members) {
        hosts.insert(member.host);
        if (member.folder) continue;
        add_link_finding(member.host,
                         {"silent", Severity::incomplete, whole_node, "It did not respond in the group run",
                          "Look at its console, then run it again."});
    }
    for (const Finding& finding : report.verdict.findings) {
        if (finding.rule == "host" || ContractCheck::is_decided_by_fleet(finding)) continue;
        for (auto& [node, own] : findings_by_node(finding, hosts)) add_link_finding(node, std::move(own));
    }
    if (report.fabric) add_fabric(*report.fabric);
    contract_.add_group(report);
    // A retest of a few hosts may have seen little of the fabric.
    if (report.cabling && (!cabling_ || 2 * report.cabling->links.size() > cabling_->links.size()))
        cabling_ = report.cabling;
    if (report.soak) add_soak(*report.soak);
}

// The largest soak stands for the fleet.
void Fleet::add_soak(const Soak& soak) {
    if (!soak_ || soak.hosts.size() >= soak_->hosts.size()) soak_ = soak;
    for (const std::string& host : soak.hosts) need_soak_.erase(host);
}

void Fleet::add_soak_part(const Report& report, const RunOrigin& origin) {
    for (const Finding& finding : report.verdict.findings) {
        if (finding.rule == "signer-unknown" || finding.rule == "stray-file") add_finding("", finding);
    }
    if (report.run.labels.contains(soak_offset_label)) {
        soak_origin_ = origin;
        return soak_parts_.add(report);
    }
    // No collector started it, so it continues no other leader's soak.
    SoakParts alone;
    alone.add(report);
    add_whole_soak(alone, report.run.id, origin);
}

// The parts count as one group run.
void Fleet::add_whole_soak(const SoakParts& parts, const std::string& id, const RunOrigin& origin) {
    const std::optional<Soak> soak = parts.whole();
    if (!soak) return;
    Report group{.run = {.id = id}, .soak = soak};
    for (const std::string& host : soak->hosts) group.members.push_back({.host = host, .folder = host});
    history_.add_group(group, origin);
    for (auto& [node, finding] : soak_findings_by_node(*soak)) add_link_finding(node, std::move(finding));
    add_soak(*soak);
}

// A node that missed a soak needs one in a later round too, even if that round has none.
void Fleet::end_soak() {
    if (roster_ && roster_->soak) {
        for (const RosterEntry& entry : roster_->nodes) need_soak_.insert(entry.name);
    }
    add_whole_soak(std::exchange(soak_parts_, {}), fmt::format("soak {}", history_.round()), soak_origin_);
    for (const std::string& name : need_soak_) {
        if (!history_.was_tested_now(name)) continue;
        history_.add_finding(
            name, {"not-soaked", Severity::incomplete, whole_node, "It took no part in the soak of the network",
                   "Fix what stopped its burn-in or the soak, and test it again."});
    }
}

// The largest test of the pairs stands for the fleet.
void Fleet::add_fabric(const Fabric& fabric) {
    if (fabric_ && fabric_round_ < history_.round()) {
        for (auto& [host, finding] : slower_than_fleet(fabric, *fabric_))
            add_link_finding(host, std::move(finding));
    }
    if (fabric_ && fabric.hosts.size() < fabric_->hosts.size()) return;
    fabric_ = fabric;
    fabric_round_ = history_.round();
}

void Fleet::note_absences() {
    for (const RosterEntry& entry : roster_->nodes) {
        for (const std::string& crash : entry.crashes) {
            history_.add_finding(entry.name,
                                 {"crashed", Severity::incomplete, whole_node,
                                  "It rebooted before its run had finished, during " + crash,
                                  "Unless somebody restarted it, read its BMC's log and return it."});
        }
        // A node that was listed again, but never switched on, keeps its earlier report.
        if (entry.booted == 0 || !nodes_.contains(entry.name) || history_.was_tested_now(entry.name)) continue;
        history_.add_finding(entry.name,
                             {"missing", Severity::incomplete, whole_node,
                              fmt::format("It booted in round {}, but gave no report", history_.round()),
                              "Look at its console, and test it again."});
    }
}

void Fleet::check_node_list(FindingsByNode& findings) const {
    for (const auto& [name, entry] : listed_) {
        if (!nodes_.contains(name)) {
            findings[name].push_back(
                {"missing", Severity::incomplete, whole_node, "It gave no report",
                 "Check its power, its boot order and its MAC address, and look at its console."});
        } else if ((all_need_pairs_ || need_pairs_.contains(name)) && !history_.was_paired(name)) {
            findings[name].push_back({"not-paired", Severity::incomplete, whole_node,
                                      "It was not tested against other nodes",
                                      "Fix what excluded this node or its partners, and test it again."});
        }
    }
    for (const auto& [name, node] : nodes_) {
        if (has_node_list_ && !listed_.contains(name))
            findings[name].push_back({"unlisted", Severity::warning, whole_node, "It is not in the node list",
                                      "Add it to the list, or remove its report."});
    }
}

void Fleet::check_retests_were_compared(FindingsByNode& findings) const {
    const auto add = [&](const std::string& name, const std::string& why) {
        findings[name].push_back({"retest-not-compared", Severity::incomplete, whole_node,
                                  "Its retest cannot be compared with the rest of the fleet, because " + why,
                                  "Test it again with the same release, tuning and class as the other nodes.",
                                  FindingSource::siblings});
    };
    for (const auto& [name, probes] : outliers_.measured_apart()) {
        if (history_.was_retested(name))
            add(name,
                "these ran with other tuning or another method: " + some_of({probes.begin(), probes.end()}));
    }
    std::map<std::string, std::size_t> counts;
    for (const auto& [name, node] : nodes_) ++counts[node.kind.value_or("")];
    for (const auto& [name, old_kind] : failed_as_) {
        const std::string kind = nodes_.at(name).kind.value_or("");
        if (counts[kind] < counts[old_kind])
            add(name, fmt::format("it failed as '{}', and is now '{}'", old_kind, kind));
    }
}

FindingsByNode Fleet::end_round() {
    if (roster_) note_absences();
    end_soak();
    history_.settle();
    FindingsByNode findings;
    history_.find(findings);
    for (const auto& [name, found] : findings_)
        findings[name].insert(findings[name].end(), found.begin(), found.end());
    check_node_list(findings);
    outliers_.end_round();
    outliers_.find(findings);
    drift_.find(findings);
    port_drift_.find(findings);
    check_retests_were_compared(findings);
    for (const auto& [name, found] : findings) {
        const auto is_failure = [](const Finding& f) {
            return f.severity == Severity::reject ||
                   (f.severity == Severity::incomplete && f.rule == "outlier");
        };
        if (nodes_.contains(name) && std::ranges::any_of(found, is_failure))
            failed_as_.try_emplace(name, nodes_.at(name).kind.value_or(""));
    }
    history_.record(findings);
    return findings;
}

std::string Fleet::scope() const {
    const std::size_t uncompared =
        std::ranges::count_if(nodes_, [](const auto& node) { return node.second.folder.has_value(); }) -
        outliers_.nodes_compared();
    std::set<std::string> plans;
    for (const auto& [name, plan] : plans_) plans.insert(plan);
    std::string text = fmt::format("{} (plan: {}), each judged on its own", counted(nodes_.size(), "node"),
                                   plans.empty() ? "none" : some_of({plans.begin(), plans.end()}));
    text += uncompared == 0 ? " and compared with identical nodes."
                            : fmt::format(
                                  ". The speed of {} was not compared with other nodes, because that needs at "
                                  "least {} identical nodes.",
                                  counted(uncompared, "node"), fewest_identical_nodes);
    text += fabric_ ? fmt::format(" {} took part in {} of pair tests over {}.",
                                  counted(fabric_->hosts.size(), "node"),
                                  counted(fabric_->rounds.size(), "round"), fabric_->transport)
                    : " No pair tests were run between the nodes.";
    if (rounds_.size() > 1)
        text += fmt::format(" It was tested in {} rounds, and each node's latest test counts.", rounds_.size());
    return text +
           (has_node_list_ ? "" : " There was no node list, so a node that gave no report would go unnoticed.");
}

FleetReport Fleet::conclude(const std::vector<RejectedPart>& earlier, const std::optional<Price>& price,
                            std::vector<Waiver> waivers, const WaiverPolicy& policy) {
    history_.remember(earlier);
    FindingsByNode findings = end_round();
    history_.add_open_faults(findings);
    contract_.find(findings);
    if (nodes_.empty())
        findings[""].push_back({"nothing-measured", Severity::incomplete, "fleet", "No node gave a report",
                                "Name the folder that contains the reports."});
    apply_waivers(waivers, policy, findings);
    for (const auto& [name, found] : findings) {
        if (!name.empty()) nodes_.try_emplace(name);
    }

    FleetNode between{.findings = std::move(findings[""])};
    history_.complete(between);
    FleetReport fleet{.campaign = rounds_.front().campaign,
                      .verdict = {.scope = scope(), .findings = distinct_findings(std::move(between.findings))},
                      .rejected_parts = history_.rejected_parts(),
                      .spreads = outliers_.spreads(),
                      .fabric = fabric_};
    fleet.cabling = cabling_;
    fleet.soak = soak_;
    fleet.rounds = rounds_;
    fleet.repairs = history_.repairs();
    fleet.waivers = std::move(waivers);
    std::vector<Finding> worst = fleet.verdict.findings;
    for (auto& [name, node] : nodes_) {
        node.name = name;
        node.findings = std::move(findings[name]);
        history_.complete(node);
        node.findings = distinct_findings(std::move(node.findings));
        node.result = result_of(node.findings);
        if (listed_.contains(name)) node.columns = listed_.at(name).columns;
        if (!node.findings.empty()) worst.push_back({.severity = node.findings.front().severity});
        if (!node.price) node.price = price;
        if (node.result == Result::reject && node.price) add_cost(fleet.rejected_cost, *node.price);
        fleet.nodes.push_back(std::move(node));
    }
    std::ranges::sort(fleet.nodes, [](const FleetNode& a, const FleetNode& b) {
        return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    });
    fleet.tickets = history_.tickets("", fleet.verdict.findings);
    for (const FleetNode& node : fleet.nodes)
        std::ranges::move(history_.tickets(node.name, node.findings), std::back_inserter(fleet.tickets));
    fleet.verdict.result = result_of(worst);
    contract_.conclude(fleet);
    return fleet;
}

}  // namespace assay::report
