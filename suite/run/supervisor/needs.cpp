#include "suite/run/supervisor/needs.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "suite/run/supervisor/supervisor.h"

namespace assay::suite {
namespace {

struct RequiredProgram {
    const char* name;
    std::optional<fs::path> (*find)();
};
constexpr RequiredProgram fio_program{"fio", [] { return find_program("fio"); }};
constexpr RequiredProgram mpirun_program{"mpirun", find_mpirun};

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
    WorkerNeeds{" gpu nccl nccl-hosts ", "assay-cuda",
                "CUDA's libraries and NCCL, or name their folder in LD_LIBRARY_PATH"},
};

// The dynamic loader lists them without running the program.
std::vector<std::string> missing_libraries(const fs::path& program) {
    std::vector<std::string> missing;
    for (const std::string& line :
         split(run_command({{"env", "LD_TRACE_LOADED_OBJECTS=1", program}}, 20).output, "\n")) {
        const std::string name = trim(line.substr(0, line.find("=>")));
        if (line.ends_with("=> not found") && std::ranges::count(missing, name) == 0) missing.push_back(name);
    }
    return missing;
}

}  // namespace

std::optional<MissingSoftware> missing_software_of(const std::string& worker) {
    WorkerNeeds needs{"", "assay", "the libraries that Assay was built with"};
    for (const WorkerNeeds& row : worker_needs) {
        if (contains(row.workers, " " + worker + " ")) needs = row;
    }
    if (!fs::exists(worker_program(worker))) {
        return MissingSoftware{
            "its worker is not installed",
            fmt::format("Install the package {}, or build Assay with ci/build.", needs.package)};
    }
    std::vector<std::string> missing = missing_libraries(worker_program(worker));
    if (needs.program != nullptr && !needs.program->find()) missing.emplace_back(needs.program->name);
    if (missing.empty()) return std::nullopt;
    return MissingSoftware{"it lacks " + shorten(join(missing, ", "), 80),
                           fmt::format("Install {}.", needs.software)};
}

}  // namespace assay::suite
