#include <fmt/core.h>

#include "report/base/text.h"
#include "report/export/export.h"

namespace assay::report {

std::string export_tickets(const Report& report) {
    const auto line = [](const char* label, const std::string& text) {
        return wrap(fmt::format("{:<10}{}", label, printable(text)), 10);
    };
    const MaybeText& serial = report.node.platform.serial;
    std::string text = line("Node", report.node.name + (serial ? ", serial " + *serial : ""));
    text += line("Run", fmt::format("{}, started {}", report.run.id, report.run.started));
    text += line("Verdict", fmt::format("{}: {}", name_of(report.verdict.result), report.verdict.scope));
    for (const Finding& f : report.verdict.findings) {
        text += "\n" + line("Finding", fmt::format("{}: {} on {} (source: {})", name_of(f.severity), f.rule,
                                                   f.subject, name_of(f.source)));
        if (f.part && f.subject != whole_node) text += line("Part", *f.part);
        text += line("Evidence", f.message) + line("Remedy", f.remedy);
    }
    return text;
}

}  // namespace assay::report
