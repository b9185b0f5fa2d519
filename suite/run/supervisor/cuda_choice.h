#pragma once

#include "suite/run/supervisor/libraries.h"

namespace assay::suite {

struct CudaChoice {
    fs::path program;
    std::vector<fs::path> libraries;  // Those that the dynamic loader does not find by itself.
};

// The tarball has each GPU worker for several versions of CUDA. This takes the newest that the driver and the
// GPUs can run and whose libraries are there: on the loader's path, in a toolkit, or from conda or pip. If none
// has them all, it takes the one that lacks the fewest.
CudaChoice choose_cuda(const std::string& worker, const std::optional<fs::path>& python);

}  // namespace assay::suite
