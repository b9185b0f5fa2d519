#include "suite/run/supervisor/worker_start.h"

#include <unistd.h>

#include <mutex>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "suite/run/supervisor/cuda_choice.h"
#include "suite/run/supervisor/mpi_choice.h"

namespace assay::suite {
namespace {

// The bundled verbs library finds its providers only by their names.
void name_bundled_providers(Variables& variables) {
    variables["RDMAV_DRIVERS"] = trim(try_read_file(bundled_libraries() / "rdma/providers").value_or(""));
}

// The site's rdma-core and libfabric may be its vendor's, so the tarball's own serve only where those are
// absent.
void add_bundled_rdma(const fs::path& program, Variables& variables) {
    const fs::path folder = bundled_libraries() / "rdma";
    if (!fs::exists(folder) || can_be_linked(program, variables)) return;
    prepend_library_folder(variables, folder);
    name_bundled_providers(variables);
}

WorkerStart examine_worker(const std::string& worker, const ProbeOptions& options, const MpiChoice& mpi) {
    WorkerStart start{.program = worker_program(worker)};
    if (worker == probes::xla_gemm.worker) {
        if (const auto python = find_python(options)) start.words = {*python, "-B", start.program};
        return start;
    }
    if (worker == "gpu" || worker.starts_with("nccl")) {
        const CudaChoice cuda = choose_cuda(worker, find_python(options));
        start.program = cuda.program;
        // Their folder may hold other builds of libraries that the worker needs too.
        for (const fs::path& library : cuda.libraries) preload_library(start.variables, library);
    }
    if (mpi.mpirun && !mpi.description.empty()) {
        start.variables[mpirun_variable] = *mpi.mpirun;
        prepend_library_folder(start.variables, mpi.libraries);
    }
    if (worker == "verbs" || worker == "fabric") add_bundled_rdma(start.program, start.variables);
    // The bundled Open MPI's UCX and libfabric always use the bundled rdma-core.
    if ((worker == "mpi" || worker == "lu") && was_started_by_bundled_mpi())
        name_bundled_providers(start.variables);
    start.words = {start.program};
    return start;
}

}  // namespace

bool worker_uses_mpi(const std::string& worker) {
    return contains(" mpi net lu verbs fabric dpdk nccl-hosts ", " " + worker + " ");
}

std::optional<fs::path> find_python(const ProbeOptions& options) {
    if (contains(options.python, "/"))
        return access(options.python.c_str(), X_OK) == 0 ? std::optional(options.python) : std::nullopt;
    if (!options.python.empty()) return find_program(options.python);
    const char* leaders = std::getenv(python_variable);
    if (leaders != nullptr && access(leaders, X_OK) == 0) return leaders;
    const auto usual = find_program("python3");
    return usual ? usual : find_program("python");
}

std::string missing_python(const ProbeOptions& options) {
    return options.python.empty() ? "there is no python3 on the path, for JAX"
                                  : options.python + ", which --python names, is not a program";
}

WorkerStart worker_start(const Job& job, StartedBy starter) {
    const MpiChoice mpi =
        starter == StartedBy::supervisor && worker_uses_mpi(job.worker) ? chosen_mpi() : MpiChoice();
    // Finding the libraries starts several programs, and a burn-in starts its workers anew in every round.
    static std::mutex mutex;
    static std::map<std::string, WorkerStart> known;
    const std::lock_guard lock(mutex);
    const std::string key = join({job.worker, job.options.python, mpi.mpirun.value_or("")}, "\n");
    if (!known.contains(key)) known[key] = examine_worker(job.worker, job.options, mpi);
    return known.at(key);
}

}  // namespace assay::suite
