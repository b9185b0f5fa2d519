#pragma once

#include "tuning/layer.h"

namespace assay::kernels {}

// Everything under suite/ is in this namespace. It sees the names of the layers below it, and not the other way
// round.
namespace assay::suite {
using namespace kernels;
using namespace report;
using namespace tuning;
}  // namespace assay::suite
