#pragma once

#include "report/record/report.h"

// Renderers know no probe by name: every measurement describes itself.
namespace assay::report {

// At most `summary_lines` lines of 80 columns, which leaves room on one screen for the signature.
inline constexpr std::size_t summary_lines = 22;
std::string render_summary(const Report& report);
// Every result and finding, for a terminal.
std::string render_details(const Report& report);
std::string render_machine(const Machine& machine);
std::string render_changes(const std::vector<Change>& changes);
std::string render_csv(const Report& report);
std::string render_html(const Report& report);

}  // namespace assay::report
