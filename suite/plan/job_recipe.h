#pragma once

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// A job as a plan describes it, for any machine.
struct JobRecipe {
    UserJob run;
};

}  // namespace assay::suite
