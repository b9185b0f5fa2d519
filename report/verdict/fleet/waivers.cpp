#include "report/verdict/fleet/waivers.h"

#include <fmt/core.h>

#include <regex>

#include "report/base/text.h"
#include "report/catalog/rules.h"

namespace assay::report {
namespace {

bool waiver_covers(const WaiverTerms& terms, const Finding& finding) {
    return finding.rule == terms.rule && finding.subject == terms.subject &&
           own_evidence(finding) == terms.evidence;
}

WaiverState try_waiver(const Waiver& waiver, const WaiverPolicy& policy, FindingsByNode& findings) {
    const WaiverTerms& terms = waiver.terms;
    if (!policy.signers.contains(waiver.signer)) return WaiverState::signer_unknown;
    if (!policy.reports.contains(terms.report)) return WaiverState::other_fleet;
    if (terms.until < policy.today) return WaiverState::expired;
    if (!findings.contains(terms.node)) return WaiverState::unused;
    WaiverState state = WaiverState::unused;
    for (Finding& finding : findings.at(terms.node)) {
        if (finding.severity == Severity::warning || !can_be_waived(finding) || !waiver_covers(terms, finding))
            continue;
        finding.severity = Severity::warning;
        finding.remedy = fmt::format("Waived until {}: {}", terms.until, terms.reason);
        state = WaiverState::applied;
    }
    return state;
}

}  // namespace

std::string own_evidence(const Finding& finding) {
    const std::string& message = finding.message;
    // The nodes have the order under another path than its author does.
    static const std::regex place_in_order(R"( at [^()]+:\d+(?=\))| \((?![^()]* at )[^()]+:\d+\))");
    if (finding.source == FindingSource::order && message.size() < 2000)
        return std::regex_replace(message, place_in_order, "");
    return message.substr(0,
                          finding.rule == "outlier" ? message.rfind(": ") : message.find(", compared with "));
}

bool is_same_finding(const Finding& a, const Finding& b) {
    return a.rule == b.rule && a.subject == b.subject && own_evidence(a) == own_evidence(b);
}

bool can_be_waived(const Finding& finding) {
    constexpr std::array never{"missing",       "silent",         "tampered",       "nothing-measured",
                               "no-repair",     "not-retested",   "not-replaced",   "retest-older",
                               "round-missing", "report-removed", "other-campaign", "roll-not-called",
                               "too-few-nodes"};
    const RuleInfo* rule = find_rule(finding.rule);
    return (rule == nullptr || rule->topic != Topic::loading) && std::ranges::count(never, finding.rule) == 0;
}

void apply_waivers(std::vector<Waiver>& waivers, const WaiverPolicy& policy, FindingsByNode& findings) {
    // Of a waiver and its renewal, the one that lasts longer is applied.
    std::ranges::stable_sort(waivers, std::greater(), [](const Waiver& waiver) { return waiver.terms.until; });
    for (Waiver& waiver : waivers) {
        waiver.state = try_waiver(waiver, policy, findings);
        if (waiver.state == WaiverState::applied) continue;
        const WaiverTerms& terms = waiver.terms;
        const std::array<std::pair<std::string, const char*>, 5> reasons{
            {{"no such finding stands", "If a retest gave another result, that needs a waiver of its own."},
             {},
             {"it expired on " + terms.until, "Have the part repaired, or sign a new waiver."},
             {"it is signed by " + waiver.signer, "If that key may waive findings, give it with --waiver-key."},
             {"it was written for another fleet's reports",
              "Write a waiver for this fleet with 'assay waive'."}}};
        const auto& [reason, remedy] = reasons.at(static_cast<std::size_t>(waiver.state));
        findings[""].push_back({"waiver-unused", Severity::warning, terms.node.empty() ? "fleet" : terms.node,
                                fmt::format("The waiver of {} on {} was not applied, because {}", terms.rule,
                                            terms.node.empty() ? "the fleet" : terms.node, reason),
                                remedy});
    }
}

}  // namespace assay::report
