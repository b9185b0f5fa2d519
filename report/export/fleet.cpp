#include "report/export/export.h"

namespace assay::report {

Report as_one_report(const FleetReport& fleet) {
    Report report{.schema = report_schema,
                  .run = {.id = fleet.campaign.value_or(fleet.made), .started = fleet.made, .plan = "fleet"},
                  .node = {.id = fleet.campaign.value_or("fleet"), .name = "fleet"},
                  .verdict = fleet.verdict};
    for (const FleetNode& node : fleet.nodes) {
        report.members.push_back({.host = node.name, .folder = node.report, .result = node.result});
        for (Finding finding : node.findings) {
            if (Subject(finding.subject).without_port() != node.name)
                finding.subject = Subject::on_port(node.name, finding.subject);
            report.verdict.findings.push_back(std::move(finding));
        }
    }
    std::ranges::stable_sort(report.verdict.findings, {}, &Finding::severity);
    return report;
}

}  // namespace assay::report
