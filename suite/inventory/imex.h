#pragma once

#include "report/record/machine.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

Imex read_imex(const Root& root);

}  // namespace assay::suite
