#pragma once

#include "report/base/fields.h"

// Everything under tuning/ is in this namespace. It sees the names of the layer below it, and not the other way
// round.
namespace assay::tuning {
using namespace report;
}  // namespace assay::tuning
