#pragma once

#include "suite/run/supervisor/libraries.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// How a worker starts on this machine.
struct WorkerStart {
    fs::path program;
    // All but the job's file. Empty if the worker needs a Python, and there is none.
    std::vector<std::string> words;
    Variables variables;
};

// A rank's mpirun has already chosen its MPI.
enum class StartedBy { supervisor, mpirun };
WorkerStart worker_start(const Job& job, StartedBy starter);

// Whether the worker links Open MPI.
bool worker_uses_mpi(const std::string& worker);
// A group's leader sets it for its hosts.
inline constexpr const char* python_variable = "ASSAY_LEADERS_PYTHON";
// The one that --python names, or else the leader's, or else the one on the path.
std::optional<fs::path> find_python(const ProbeOptions& options);
// What to say if there is none.
std::string missing_python(const ProbeOptions& options);

}  // namespace assay::suite
