#include "suite/probes/mpi/ranks.h"

#include <fcntl.h>
#include <mpi.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "report/record/text.h"
#include "suite/harness/team.h"
#include "tuning/host/process.h"

namespace assay {
namespace {

void raise_loopback() {
    const Descriptor handle(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_UP;
    ioctl(handle.get(), SIOCSIFFLAGS, &request);
}

// mpirun listens on TCP even for local ranks. In a network of its own, nobody else can reach those ports.
// Without root that takes a user namespace; where there is none, the options below bind it to loopback.
void isolate_network() {
    const std::string user = fmt::format("{0} {0} 1", geteuid());
    const std::string group = fmt::format("{0} {0} 1", getegid());
    if (unshare(CLONE_NEWNET) == 0) return raise_loopback();
    if (unshare(CLONE_NEWUSER) != 0) return;
    write_all(open_file("/proc/self/setgroups", O_WRONLY).get(), "deny");
    write_all(open_file("/proc/self/uid_map", O_WRONLY).get(), user);
    write_all(open_file("/proc/self/gid_map", O_WRONLY).get(), group);
    if (unshare(CLONE_NEWNET) == 0) raise_loopback();
}

[[noreturn]] void become_mpirun(const Bench& bench, std::size_t ranks) {
    // On Debian, plain mpirun may be MPICH's.
    auto program = find_program("mpirun.openmpi");
    if (!program) program = find_program("mpirun");
    if (!program) throw ProbeFailure(Cause::library_missing, "Open MPI's mpirun is not installed");
    const std::string self = this_program();
    isolate_network();

    // All that Open MPI leaves behind when it is killed goes with the job's folder.
    const std::string folder = bench.job_file().parent_path();
    const std::map<const char*, std::string> variables{{"TMPDIR", folder},
                                                       {"HOME", folder},
                                                       {"OMPI_MCA_btl_vader_backing_directory", folder},
                                                       {"OMPI_MCA_btl_sm_backing_directory", folder},
                                                       {"OMPI_MCA_pml", "ob1"},
                                                       {"OMPI_MCA_btl", "self,vader"},
                                                       {"OMPI_MCA_osc", "^ucx"},
                                                       {"OMPI_MCA_oob_tcp_if_include", "lo"},
                                                       {"PRTE_MCA_prte_if_include", "lo"},
                                                       {"OMPI_MCA_mpi_yield_when_idle", "0"},
                                                       {"HWLOC_PLUGINS_PATH", "/nonexistent"}};
    for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
    execl(program->c_str(), program->c_str(), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "-n", std::to_string(ranks).c_str(), self.c_str(), bench.job_file().c_str(), nullptr);
    throw ProbeFailure(Cause::library_missing, "cannot start mpirun: " + last_error().message());
}

}  // namespace

Ranks::Ranks(Bench& bench, const std::vector<Cpu>& cpus) : bench_(bench) {
    // Pinned before MPI starts, so that its buffers are local.
    pin_to({cpus.at(parse_number<std::size_t>(std::getenv("OMPI_COMM_WORLD_RANK")).value_or(0))});
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    if (size_ != std::ssize(cpus))
        throw ProbeFailure(Cause::internal, fmt::format("mpirun gave {} ranks, not {}", size_, cpus.size()));
}

void Ranks::launch(Bench& bench, const std::vector<Cpu>& cpus, const std::function<void(Ranks&)>& body) {
    if (std::getenv("OMPI_COMM_WORLD_RANK") == nullptr) become_mpirun(bench, cpus.size());
    try {
        Ranks ranks(bench, cpus);
        try {
            body(ranks);
        } catch (const ProbeFailure& failure) {
            if (ranks.rank() == 0) bench.fail(failure);  // `check` threw it on every rank.
        }
        MPI_Finalize();
        if (ranks.rank() != 0) std::_Exit(0);
    } catch (const std::exception& error) {
        // The others wait in a collective, so only mpirun can end them.
        std::fprintf(stderr, "%s\n", error.what());
        std::_Exit(1);
    }
}

double Ranks::agree(double value) const {
    if (size_ > 1) MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return value;
}

double Ranks::timed(const std::function<void()>& work) const {
    if (size_ > 1) MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    work();
    double seconds = now() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

void Ranks::check(const std::optional<ProbeFailure>& failure) const {
    int first = failure ? rank_ : size_;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == size_) return;
    struct {
        Cause cause = Cause::internal;
        std::array<char, 512> reason{};
    } shared;
    if (failure) {
        shared.cause = failure->cause;
        std::string_view(failure->what()).copy(shared.reason.data(), shared.reason.size() - 1);
    }
    MPI_Bcast(&shared, sizeof shared, MPI_BYTE, first, MPI_COMM_WORLD);
    throw ProbeFailure(shared.cause, fmt::format("rank {}: {}", first, shared.reason.data()));
}

std::vector<double> Ranks::sample(const Budget& budget, const std::function<double()>& take) const {
    if (rank_ != 0) {
        while (agree(0) != 0) take();
        return {};
    }
    std::vector<double> values = assay::sample(budget, [&] {
        agree(1);
        return take();
    });
    agree(0);
    return values;
}

int Ranks::calibrate(double seconds, const std::function<void(int)>& work) const {
    const double goal = agree(seconds);
    work(1);  // The first message sets the connection up.
    for (int count = 1;; count *= 4) {
        const double took = timed([&] { work(count); });
        if (took > goal / 8 || count > 1 << 24)
            return std::max(1, static_cast<int>(count * goal / std::max(took, goal / 8)));
    }
}

void Ranks::emit(Measurement measurement) const {
    if (rank_ != 0) return;
    measurement.details["ranks"] = size_;
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    measurement.details["library"] = split(version.data(), ",").at(0);
    bench_.emit(std::move(measurement));
}

std::vector<Cpu> rank_cpus(const Bench& bench, std::size_t most) {
    const std::vector<Cpu> cores = one_per_core(bench.cpus());
    // A rank's own libraries and buffers take some 40 MiB.
    const auto fit = static_cast<std::size_t>(std::max<std::int64_t>(2, bench.memory_budget() / (64 * mib)));
    return spread(cores.size() > 1 ? cores : bench.cpus(), std::min(most, fit));
}

}  // namespace assay
