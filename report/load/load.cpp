#include "report/load/load.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/rules.h"
#include "report/cost/unit_cost.h"
#include "report/record/fleet.h"
#include "report/verdict/cabling/slow_cables.h"
#include "report/verdict/fabric/faults.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/scale.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

std::vector<int> release_numbers(const std::string& version) {
    std::vector<int> numbers;
    for (const std::string& part : split(version.substr(0, version.find('+')), "."))
        numbers.push_back(parse_number<int>(part).value_or(0));
    return numbers;
}

bool is_from_a_later_release(const Report& report) {
    const auto version = report.run.versions.find("assay");
    return !report.unknown_names.empty() || (version != report.run.versions.end() &&
                                             release_numbers(version->second) > release_numbers(ASSAY_RELEASE));
}

void add_to_verdict(Verdict& verdict, Finding finding) {
    verdict.findings.insert(
        std::ranges::upper_bound(verdict.findings, finding.severity, {}, &Finding::severity),
        std::move(finding));
    verdict.result = result_of(verdict.findings);
}

// Keeps signed findings that cannot be recomputed: a later release has rules that this one lacks, and an
// abridged copy lacks the data that its findings came from.
void keep_what_cannot_be_checked(Report& report, const Verdict& as_signed, bool has_new_order) {
    const bool knew_more = is_from_a_later_release(report) || !report.run.omitted.empty();
    for (const Finding& finding : as_signed.findings) {
        const bool is_found_again = std::ranges::any_of(report.verdict.findings, [&](const Finding& own) {
            return own.rule == finding.rule && own.subject == finding.subject &&
                   own.severity <= finding.severity;
        });
        const bool is_outdated = has_new_order && finding.source == FindingSource::order;
        if ((knew_more || find_rule(finding.rule) == nullptr) && !is_found_again && !is_outdated)
            add_to_verdict(report.verdict, finding);
    }
    if (knew_more && as_signed.result == Result::reject && result_of(as_signed.findings) != Result::reject) {
        add_to_verdict(report.verdict, {"own-verdict", Severity::reject, whole_node,
                                        "It was signed as a reject, for a reason that cannot be read here",
                                        "Open the whole report with the release that wrote it."});
    }
}

void judge_again(Report& report, const LoadOptions& options) {
    const bool is_node = report.members.empty();
    if (options.order)
        report.order = is_node ? order_for_node(*options.order, report) : order_for_group(*options.order);
    if (report.order && is_node && options.links_by_floors && report.run.between_only)
        report.order = order_for_links(*report.order, report);
    if (is_node)
        report.baselines.insert(report.baselines.end(), options.baselines.begin(), options.baselines.end());
    if (mark_if_disturbed(report) && !report.cost.empty())
        report.cost = unit_costs(report, report.cost.front().price);
    const Verdict as_signed = std::move(report.verdict);
    apply_verdict(report);
    keep_what_cannot_be_checked(report, as_signed, options.order.has_value());
}

std::optional<Fabric> faults_of_host(const Fabric& fabric, const std::string& host) {
    Fabric own{.transport = fabric.transport};
    std::ranges::copy_if(fabric.faults, back_inserter(own.faults),
                         [&](const FabricFault& fault) { return fault.host == host; });
    return own.faults.empty() ? std::nullopt : std::optional(own);
}

void distrust(Verdict& verdict, const std::string& problem) {
    for (Finding& finding : verdict.findings)
        finding.severity = std::max(finding.severity, Severity::incomplete);
    add_to_verdict(verdict,
                   {"signature", Severity::incomplete, whole_node, "This report does not verify: " + problem,
                    "Restore it from a copy, or run again."});
}

// An extra file in the folder does not invalidate the signed files.
void ignore_stray_files(Verification& verification) {
    if (verification.strays.empty() || verification.problems.size() != verification.strays.size()) return;
    for (const std::string& name : verification.strays) verification.files.erase(name);
    verification.result =
        std::ranges::any_of(verification.signers, &Signer::named) ? Trust::verified : Trust::signer_unknown;
}

LoadedReport open_verified(const fs::path& folder, const Verification& verification,
                           const LoadOptions& options) {
    const auto parse = [&](const std::string& name) {
        if (!verification.files.contains(name))
            throw InputError(
                "{}/{}. Restore it from a copy.", folder.string(),
                verification.problems.empty() ? name + ": is missing" : verification.problems.front());
        return parse_report(verification.files.at(name), folder / name);
    };
    LoadedReport loaded{
        .report = parse(report_file), .trust = verification.result, .signers = verification.signers};
    loaded.hash = std::hash<std::string>()(verification.files.at(report_file));
    if (loaded.trust == Trust::broken) loaded.tampering = verification.problems.front();
    const auto judge_with_trust = [&](Report& report) {
        judge_again(report, options);
        if (loaded.tampering) return distrust(report.verdict, *loaded.tampering);
        if (options.keys.empty() || loaded.trust == Trust::verified) return;
        add_to_verdict(report.verdict, {"signer-unknown", Severity::incomplete, whole_node,
                                        "None of the given keys signed this report",
                                        "If you trust the signer, add their key with --key."});
    };
    std::optional<Fabric>& fabric = loaded.report.fabric;
    try {
        if (fabric && !is_from_a_later_release(loaded.report)) {
            recompute_faults(*fabric);
            if (loaded.report.cabling) name_slow_cables(*fabric, *loaded.report.cabling);
        }
    } catch (const InputError& error) {
        throw InputError("{}: {}. Restore it from a copy.", (folder / report_file).string(), error.what());
    }
    for (Member& member : loaded.report.members) {
        member.result = Result::incomplete;
        member.between_hosts.reset();
        if (!member.folder) continue;
        Report& host = loaded.hosts.emplace_back(parse(*member.folder + "/" + report_file));
        if (fabric && !fabric->tests.empty()) host.fabric = faults_of_host(*fabric, member.host);
        // An earlier release kept the order only with the hosts.
        if (host.order && !loaded.report.order) loaded.report.order = order_for_group(*host.order);
        judge_with_trust(host);
        member.between_hosts = miss_left_by(host);
        member.result = host.verdict.result;
    }
    judge_with_trust(loaded.report);
    if (!loaded.tampering && !verification.strays.empty()) {
        add_to_verdict(loaded.report.verdict,
                       {"stray-file", Severity::incomplete, whole_node,
                        "Its folder contains files that were not signed: " + some_of(verification.strays),
                        "Move them out of the folder."});
    }
    return loaded;
}

void add_hosts_findings(LoadedReport& group) {
    Findings& findings = group.report.verdict.findings;
    auto host = group.hosts.begin();
    for (const Member& member : group.report.members) {
        if (!member.folder) continue;
        for (Finding finding : host++->verdict.findings) {
            finding.subject = member.host + "/" + finding.subject;
            findings.push_back(std::move(finding));
        }
    }
    std::ranges::stable_sort(findings, {}, &Finding::severity);
}

}  // namespace

void load_reports(const fs::path& top, const LoadOptions& options,
                  const std::function<void(LoadedReport)>& loaded, const OnSkipped& skipped) {
    const auto open = [&](const fs::path& folder, const std::string& place) {
        if (holds_fleet_report(folder))
            return skipped(
                {Skipped::Kind::fleet_report, place, "it is a fleet report, which has no results of its own"});
        Verification verification = verify_folder(folder, options.keys);
        ignore_stray_files(verification);
        LoadedReport report =
            open_verified((top / place / "").lexically_normal().parent_path(), verification, options);
        report.place = place;
        if (options.keep_files) {
            report.files = std::move(verification.files);
            report.digests = std::move(verification.digests);
        }
        loaded(std::move(report));
    };
    find_report_folders(top, open, skipped);
}

LoadedReport load_one_report(const fs::path& top, const LoadOptions& options, const OnSkipped& skipped) {
    std::optional<LoadedReport> only;
    std::size_t count = 0;
    std::vector<Skipped> others;
    load_reports(
        top, options,
        [&](LoadedReport report) {
            if (++count == 1) only = std::move(report);
        },
        [&](const Skipped& one) { others.push_back(one); });
    if (const auto bad = std::ranges::find(others, Skipped::Kind::unreadable, &Skipped::kind);
        bad != others.end())
        throw InputError("{}", bad->reason);
    if (count > 1)
        throw InputError("{}: contains {} reports. Name one, or give the folder to assay fleet.", top.string(),
                         count);
    if (!only && std::ranges::count(others, Skipped::Kind::fleet_report, &Skipped::kind) > 0)
        throw InputError("{}: is a fleet's report. Open its report.html, or name a node's folder.",
                         top.string());
    if (!only)
        throw InputError("{}: is not a report folder. Name the folder that contains {}.", top.string(),
                         report_file);
    std::ranges::for_each(others, skipped);
    add_hosts_findings(*only);
    return std::move(*only);
}

}  // namespace assay::report
