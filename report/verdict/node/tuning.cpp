#include <fmt/core.h>

#include "report/verdict/node/rules.h"

namespace assay::report {

void check_tuning(const Report& report, Findings& findings) {
    if (report.run.tuned_before) {
        findings.push_back({"already-tuned", Severity::warning, whole_node,
                            "Earlier tuning was still applied, so the 'delivered' results include it",
                            "Run 'assay tune restore' first."});
    }
    std::map<std::string, std::vector<const Change*>> refused;
    std::vector<std::string> stuck;
    // A file that changed twice must be restored to its value before the first change that was kept.
    std::map<std::string, MaybeText> original;
    for (const Change& change : report.tuning) {
        // The image's own change is not tuning. Where its failure matters, the rule `acs` says so.
        if (change.knob == "acs-redirect") continue;
        if (change.was_refused()) refused[change.knob].push_back(&change);
        if (!change.took_effect()) continue;
        const MaybeText& due =
            change.kept ? original.emplace(change.file, change.before).first->second : change.before;
        // A CPU that went offline again has no value to read.
        if (change.restored && change.restored != due) stuck.push_back(change.knob + " of " + change.target);
    }
    for (const auto& [knob, changes] : refused) {
        // In the image Assay is root, so a refusal there is the firmware's lock, not a lack of permission.
        const bool lacks_permission = changes.front()->outcome == ChangeOutcome::denied && !report.run.image;
        findings.push_back({"not-tuned", lacks_permission ? Severity::incomplete : Severity::warning,
                            changes.size() == 1 ? changes.front()->target : whole_node,
                            fmt::format("{} could not be set: {}", knob, changes.front()->reason.value_or("")),
                            "Run as root with a writable /sys, or use --tune none. The firmware may also have "
                            "locked this setting."});
    }
    if (!stuck.empty()) {
        findings.push_back({"not-restored", Severity::incomplete, whole_node,
                            "These settings were not restored: " + some_of(stuck),
                            "Run 'assay tune restore', or reboot."});
    }
}

}  // namespace assay::report
