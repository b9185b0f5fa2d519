#pragma once

#include "report/input/sheet.h"

namespace assay::report {

// Values by the names of their columns, as a row of Assay's own sheets has them.
using PriceRow = std::vector<std::pair<std::string, std::string>>;
// Gives nothing for a row that prices no plain Linux machine.
using ExportReader = std::function<PriceRow(const Cells& cells)>;

// For the price lists of AWS and Azure, and the catalogs of SkyPilot and Vantage. Empty for any other header.
ExportReader export_reader_for(const Cells& header);

}  // namespace assay::report
