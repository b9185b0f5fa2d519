#include "report/render/agreement_section.h"

#include "report/base/text.h"
#include "report/verdict/node/rules.h"

namespace assay::report {

void add_output_agreement(Page& page, const std::vector<OutputAgreement>& outputs) {
    if (outputs.empty()) return;
    Table table{"", {"Job", "File", "Offer", "Hosts", "Result", "Difference"}, {}};
    for (const OutputAgreement& output : outputs) {
        std::vector<std::string> differing;
        for (const OutputCheck& check : output.offers) {
            const std::string largest = check.difference ? fmt::format("up to {:.2g}", *check.difference) : "";
            table.rows.push_back({output.job, output.file, check.offer, std::to_string(check.hosts),
                                  replace_all(std::string(name_of(check.result)), "-", " "),
                                  check.reason.value_or(largest)});
            if (check.result == Agreement::differs && std::ranges::count(differing, check.offer) == 0)
                differing.push_back(check.offer);
        }
        if (differing.empty()) continue;
        page.reasons.push_back(
            fmt::format("RESULTS DIFFER: the job {} wrote another {} on {} than in the first run of {}.",
                        output.job, output.file, some_of(differing), output.offers.front().offer));
    }
    page.sections.push_back({.title = "Whether the jobs' results agree",
                             .lines = {"Each run's file is checked against that of the first run in its rows."},
                             .tables = {table}});
}

}  // namespace assay::report
