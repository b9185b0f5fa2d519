#pragma once

#include "report/compare/agreement.h"
#include "report/render/page.h"

namespace assay::report {

// Adds the table of output files, and for each file that differs, a line under the page's headline.
void add_output_agreement(Page& page, const std::vector<OutputAgreement>& outputs);

}  // namespace assay::report
