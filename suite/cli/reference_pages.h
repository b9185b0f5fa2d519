#pragma once

#include <string>

#include "suite/layer.h"

// docs/settings.md and docs/findings.md, written from the tables that the program itself uses.
namespace assay::suite {

std::string settings_page();
std::string findings_page();

}  // namespace assay::suite
