#pragma once

#include "report/record/report.h"

// Each line of an order, beside what one report found for it.
namespace assay::report {

struct TermReading {
    std::string what, ordered;
    std::string place;
    // For a table, each key with a value that was found. For anything else, one value with an empty key.
    std::vector<std::pair<std::string, std::string>> found;
    std::optional<double> merit;  // Of a floor or a burn-in. Among several reports, the lowest is shown.
    Answer met = Answer::cannot_tell;
    // What must decide a term that this report leaves open.
    enum class Awaits { nothing, links, group } awaits = Awaits::nothing;
};

// Whether the finding is about that line of the order.
bool cites(const Finding& finding, const std::string& place);
// The report must be judged, and have an order.
std::vector<TermReading> read_terms(const Report& report);

}  // namespace assay::report
