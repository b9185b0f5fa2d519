#pragma once

#include "report/record/report.h"
#include "suite/layer.h"

namespace assay::suite {

// These throw InputError, naming the line. Nothing in the file is ignored.
Order load_order(const std::string& file);
Order parse_order(const std::string& text, const std::string& source);

// An order that asks for what this report has, and for its headline results less `margin`, which is a fraction.
std::string order_text_from(const Report& report, double margin);

}  // namespace assay::suite
