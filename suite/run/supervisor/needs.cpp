#include "suite/run/supervisor/needs.h"

#include <fmt/core.h>

#include "report/base/json.h"
#include "report/catalog/probe.h"
#include "suite/run/supervisor/mpi_choice.h"
#include "suite/run/supervisor/worker_start.h"

namespace assay::suite {
namespace {

struct RequiredProgram {
    const char* name;
    std::optional<fs::path> (*find)();
};
constexpr RequiredProgram fio_program{"fio", [] { return find_program("fio"); }};
constexpr RequiredProgram mpirun_program{"mpirun", [] { return chosen_mpi().mpirun; }};

struct WorkerNeeds {
    std::string_view workers;
    const char* package;   // Ours.
    const char* software;  // Third-party, with Debian's package names.
    const RequiredProgram* program = nullptr;
};

constexpr std::array worker_needs{
    WorkerNeeds{" blas ", "assay", "OpenBLAS (apt install libopenblas0)"},
    WorkerNeeds{" fft ", "assay", "FFTW (apt install libfftw3-double3)"},
    WorkerNeeds{" disk ", "assay", "fio (apt install fio)", &fio_program},
    WorkerNeeds{" mpi net ", "assay-mpi", "Open MPI 4 or 5 (apt install openmpi-bin, or module load openmpi)",
                &mpirun_program},
    WorkerNeeds{" lu ", "assay-mpi", "Open MPI and OpenBLAS (apt install openmpi-bin libopenblas0)",
                &mpirun_program},
    WorkerNeeds{" verbs ", "assay-mpi", "Open MPI and rdma-core (apt install openmpi-bin ibverbs-providers)",
                &mpirun_program},
    WorkerNeeds{" fabric ", "assay-mpi", "Open MPI and libfabric (apt install openmpi-bin libfabric1)",
                &mpirun_program},
    WorkerNeeds{" dpdk ", "assay-dpdk",
                "Open MPI, and the DPDK that Assay was built with (apt install openmpi-bin dpdk)",
                &mpirun_program},
    WorkerNeeds{
        " gpu nccl nccl-hosts ", "assay-cuda",
        "CUDA's libraries and NCCL from a toolkit, pip or conda, or name their folder in LD_LIBRARY_PATH"},
};

// The worker looks for the packages without importing them, and prints this.
struct MissingPackages {
    std::vector<std::string> packages;
    std::string requirement;  // For pip.
    ASSAY_FIELDS(packages, requirement)
};

std::optional<MissingSoftware> missing_for_xla(const Job& job, const WorkerStart& start) {
    if (start.words.empty())
        return MissingSoftware{missing_python(job.options), "Name a Python that has JAX with --python."};
    Command command{start.words};
    command.arguments.insert(command.arguments.end(), {"--missing", job.xla.platform});
    const Finished asked = run_command(command, 60);
    const std::vector<std::string> lines = split(asked.output, "\n");
    if (!asked.ok() || lines.empty() || !lines.back().starts_with('{'))
        return MissingSoftware{start.words.front() + " cannot run the worker",
                               "Name Python 3.9 or later with --python."};
    const auto missing = from_json<MissingPackages>(lines.back(), start.program);
    if (missing.packages.empty()) return std::nullopt;
    return MissingSoftware{fmt::format("it lacks the Python package {}", join(missing.packages, " and ")),
                           fmt::format("Run {} -m pip install '{}', or name another Python with --python.",
                                       start.words.front(), missing.requirement)};
}

}  // namespace

std::optional<MissingSoftware> missing_software_of(const Job& job) {
    const WorkerStart start = worker_start(job, StartedBy::supervisor);
    WorkerNeeds needs{"", "assay", "the libraries that Assay was built with"};
    for (const WorkerNeeds& row : worker_needs) {
        if (contains(row.workers, " " + job.worker + " ")) needs = row;
    }
    if (!fs::exists(start.program)) {
        return MissingSoftware{
            "its worker is not installed",
            fmt::format("Install the package {}, or build Assay with ci/build.", needs.package)};
    }
    if (uses_xla(job.probe)) return missing_for_xla(job, start);
    std::vector<std::string> missing = missing_libraries(start.program, start.variables);
    if (needs.program != nullptr && !needs.program->find()) missing.emplace_back(needs.program->name);
    if (missing.empty()) return std::nullopt;
    return MissingSoftware{"it lacks " + shorten(join(missing, ", "), 80),
                           fmt::format("Install {}.", needs.software)};
}

}  // namespace assay::suite
