#pragma once

#include "report/base/process.h"
#include "suite/layer.h"

namespace assay::suite {

// "site" or "bundled". Without it, the site's Open MPI is taken where the workers can use it.
inline constexpr const char* mpi_variable = "ASSAY_MPI";

// The Open MPI that Assay's own probes use.
struct MpiChoice {
    std::optional<fs::path> mpirun;
    fs::path libraries;  // Empty if the dynamic loader finds the right ones by itself.
    bool is_bundled = false;
    std::string description;  // Which it is, and why. Empty unless this installation has one of its own.
};

// Throws InputError if the variable has another value.
MpiChoice chosen_mpi();

// It does not overrule the user's variable. Call it before any thread starts.
void prefer_bundled_mpi(const std::string& reason);

bool was_started_by_bundled_mpi();
// Takes that launcher's variables out of this process, so that a user's job finds the site's own libraries.
void leave_bundled_mpi();

// The top of this installation, if it is the tarball's and so can be moved.
std::optional<fs::path> movable_installation();

}  // namespace assay::suite
