#pragma once

#include "suite/config/settings.h"

namespace assay::suite {

// If a price sheet was named, sets the price from it, and returns what the user should know of that price.
// Throws InputError unless exactly one row fits.
std::vector<std::string> apply_price_sheet(Settings& settings, const Machine& machine);

}  // namespace assay::suite
