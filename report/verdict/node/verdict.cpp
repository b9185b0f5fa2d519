#include "report/verdict/node/verdict.h"

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/catalog/rules.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/imported.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

std::string scope_of(const Report& report, const Comparisons& comparisons) {
    const Run& run = report.run;
    if (!run.imported.empty()) return imported_scope(report) + " " + describe_checks(report, comparisons);
    std::set<std::string> ran;
    for (const Measurement& m : report.measurements) {
        if (m.measured() && family_of(m.probe) != Family::group) ran.insert(m.probe);
    }
    // What each host of a group ran by itself is in its own report.
    const bool only_hosts_ran = ran.empty() && !report.members.empty();
    std::string scope =
        fmt::format("Ran {}the {} plan", only_hosts_ran ? "" : counted(ran.size(), "probe") + " of ", run.plan);
    if (!run.only.empty()) scope += fmt::format(" (only {})", join(run.only, ", "));
    scope += fmt::format(" on {} of {} CPUs", run.threads_used, run.threads_online);
    if (!report.members.empty()) scope += " of " + counted(report.members.size(), "host");
    if (const MaybeText gpus = gpu_scope(report)) scope += " and " + *gpus;
    if (const std::size_t disks = report.inventory.disks.size(); disks > 0) {
        scope += fmt::format(" and {} of {}", disks - unmeasured_disks(report).size(), counted(disks, "disk"));
    }
    if (report.node.platform.kind == PlatformKind::emulated) scope += " of an emulated machine";
    scope += report.final_phase() == Phase::tuned ? ", tuned." : ", as delivered.";
    return scope + " " + describe_checks(report, comparisons);
}

void excuse_what_was_intended(const Report& report, Findings& findings) {
    for (Finding& finding : findings) {
        const RuleInfo* rule = find_rule(finding.rule);
        if (finding.severity != Severity::incomplete || rule == nullptr || !rule->can_be_intended) continue;
        if (intends(report, finding.rule)) {
            finding.severity = Severity::warning;
            finding.remedy = "No action is needed: the order lists this as intended.";
        } else {
            finding.remedy +=
                fmt::format(" If this is deliberate, add intended = [\"{}\"] to the order.", finding.rule);
        }
    }
}

Verdict verdict_on(const Report& report, const Comparisons& comparisons, Findings findings) {
    check_coverage(report, findings);
    check_results(report, findings);
    check_network(report, findings);
    check_tuning(report, findings);
    check_acceptance(report, comparisons, findings);
    check_imported(report, findings);
    leave_miss_to_group(findings);
    limit_to_gpu_scope(report, findings);
    excuse_what_was_intended(report, findings);
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    const Result result = result_of(findings);
    return {result, scope_of(report, comparisons), report.final_phase(), std::move(findings),
            caveats_of(report, comparisons)};
}

}  // namespace

std::string some_of(const std::vector<std::string>& items) {
    constexpr std::size_t shown = 3;
    if (items.size() <= shown) return join(items, ", ");
    return fmt::format("{} and {} more", join({items.begin(), items.begin() + shown}, ", "),
                       items.size() - shown);
}

Verdict judge(const Report& report) {
    Findings problems;
    const Comparisons comparisons = final_comparisons(report, problems);
    return verdict_on(report, comparisons, std::move(problems));
}

void apply_verdict(Report& report) {
    Findings problems;
    const Comparisons comparisons = final_comparisons(report, problems);
    report.verdict = verdict_on(report, comparisons, std::move(problems));
    report.expectations = expectations_in(comparisons);
}

Result result_of(const std::vector<Finding>& findings) {
    if (std::ranges::count(findings, Severity::reject, &Finding::severity) > 0) return Result::reject;
    return std::ranges::count(findings, Severity::incomplete, &Finding::severity) > 0 ? Result::incomplete
                                                                                      : Result::accept;
}

ExitCode exit_code(Result result) {
    if (result == Result::accept) return exit_done;
    return result == Result::reject ? exit_rejected : exit_incomplete;
}

}  // namespace assay::report
