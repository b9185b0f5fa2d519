#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/base/process.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/ranks/ranks.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

void raise_loopback() {
    ifreq request{};
    request.ifr_flags = IFF_UP;
    interface_ioctl("lo", SIOCSIFFLAGS, request);
}

constexpr const char* home_network_variable = "ASSAY_HOME_NETWORK";

// mpirun listens on TCP even for local ranks. A private network namespace makes those ports unreachable for
// others. Without root that requires a user namespace, from which ranks cannot return to the machine's network
// namespace. So without root, a job that uses NICs is not isolated.
void isolate_network(const Layout& layout) {
    const std::string user = fmt::format("{0} {0} 1", geteuid());
    const std::string group = fmt::format("{0} {0} 1", getegid());
    if (unshare(CLONE_NEWNET) == 0) {
        if (layout.uses_nics)
            setenv(home_network_variable, fmt::format("/proc/{}/ns/net", getppid()).c_str(), 1);
        return raise_loopback();
    }
    if (layout.uses_nics || unshare(CLONE_NEWUSER) != 0) return;
    std::ignore = write_all(open_file("/proc/self/setgroups", O_WRONLY).get(), "deny");
    std::ignore = write_all(open_file("/proc/self/uid_map", O_WRONLY).get(), user);
    std::ignore = write_all(open_file("/proc/self/gid_map", O_WRONLY).get(), group);
    if (unshare(CLONE_NEWNET) == 0) raise_loopback();
}

[[noreturn]] void become_mpirun(const Bench& bench, const Layout& layout, std::size_t ranks) {
    const auto program = find_mpirun();
    if (!program) throw ProbeFailure(Cause::library_missing, "Open MPI's mpirun is not installed");
    const std::string self = this_program();
    isolate_network(layout);

    // Any files that Open MPI leaves behind when it is killed are removed with the job's folder.
    const std::string folder = bench.job_file().parent_path();
    const std::map<const char*, std::string> variables{{"TMPDIR", folder},
                                                       {"HOME", folder},
                                                       {"OMPI_MCA_btl_vader_backing_directory", folder},
                                                       {"OMPI_MCA_btl_sm_backing_directory", folder},
                                                       {"OMPI_MCA_pml", "ob1"},
                                                       {"OMPI_MCA_btl", "self,vader"},
                                                       {"OMPI_MCA_osc", "^ucx"},
                                                       {"OMPI_MCA_oob_tcp_if_include", "lo"},

                                                       {"OMPI_MCA_mpi_yield_when_idle", "0"},
                                                       {"HWLOC_PLUGINS_PATH", "/nonexistent"}};
    for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
    execl(program->c_str(), program->c_str(), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "-n", std::to_string(ranks).c_str(), self.c_str(), bench.job_file().c_str(), nullptr);
    throw ProbeFailure(Cause::library_missing, "cannot start mpirun: " + last_error().message());
}

// One CPU on each core; threads, if there are too few cores for a pair.
std::vector<Cpu> cpus_for_ranks(const Bench& bench) {
    const std::vector<Cpu> cores = one_per_core(bench.cpus());
    return cores.size() < 2 ? bench.cpus() : cores;
}

// Ranks are spread over the machine. With only two, they get adjacent cores: that is the best case, and the
// same pair on all identical machines.
std::vector<Cpu> rank_cpus(const Bench& bench, std::size_t most) {
    std::vector<Cpu> cpus = cpus_for_ranks(bench);
    if (most == 2 && cpus.size() > 2) cpus.resize(2);
    return spread(cpus, most);
}

std::size_t variable(const char* name) {
    const char* text = std::getenv(name);
    return parse_number<std::size_t>(text != nullptr ? text : "").value_or(0);
}

// A multi-host job that runs on one host by mistake would look like a very fast network.
void check_placement(const Ranks& ranks, int ranks_per_host) {
    MPI_Comm neighbours = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks.comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
    const Ranks local(ranks.bench(), neighbours);
    ranks.together([&] {
        if (local.size() == ranks_per_host && local.host(0) == local.host(local.size() - 1)) return;
        throw ProbeFailure(
            Cause::misconfigured,
            fmt::format("{} ranks share a machine, not {}; do two of the host names refer to the same machine?",
                        local.size(), ranks_per_host));
    });
}

}  // namespace

void launch(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body) {
    const Group& group = bench.job().group;
    // A rank's own libraries and buffers take some 40 MiB.
    const auto fit = static_cast<std::size_t>(std::max<std::int64_t>(2, bench.memory_budget() / (64 * mib)));
    const std::vector<Cpu> cpus =
        rank_cpus(bench, group.hosts.empty() ? std::min(layout.most_ranks, fit) : group.ranks_per_host);
    if (std::getenv("OMPI_COMM_WORLD_RANK") == nullptr) become_mpirun(bench, layout, cpus.size());
    const int ranks_per_host = group.hosts.empty() ? static_cast<int>(cpus.size()) : group.ranks_per_host;
    try {
        // Pinned before MPI starts, so that its buffers are local.
        pin_to({cpus[local_rank() % cpus.size()]});
        if (variable("OMPI_COMM_WORLD_SIZE") != std::max<std::size_t>(group.hosts.size(), 1) * ranks_per_host) {
            throw std::runtime_error("mpirun started a different number of ranks than planned");
        }
        MPI_Init(nullptr, nullptr);
        if (const char* home = std::getenv(home_network_variable);
            home != nullptr && setns(open_file(home, O_RDONLY).get(), CLONE_NEWNET) != 0) {
            throw std::system_error(last_error(), "cannot return to the machine's network namespace");
        }
        const Ranks ranks(bench, MPI_COMM_WORLD);
        try {
            check_placement(ranks, ranks_per_host);
            // MPI takes longer to start in a larger group, and that must not reduce the time for measuring.
            if (ranks.spans_hosts()) bench.end_in(bench.job().seconds);
            body(ranks);
        } catch (const ProbeFailure& failure) {
            if (ranks.rank() == 0) bench.fail(failure);  // `check` threw it on every rank.
        }
        ranks.rest();
        MPI_Finalize();
        if (ranks.rank() != 0) std::_Exit(0);
    } catch (const std::exception& error) {
        // The other ranks are blocked in a collective, so only mpirun can end them. A host's first rank has a
        // supervisor that reports its failure. Any other rank must send the heartbeat itself.
        const std::string why = error.what();
        write_to_stderr(group.hosts.empty() || local_rank() == 0
                            ? why + "\n"
                            : heartbeat_line({group.hosts.at(bench.job().host_place), HostStatus::failed,
                                              "a rank failed: " + why}));
        std::_Exit(1);
    }
}

void launch_pairs(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body) {
    launch(bench, layout, [&](const Ranks& ranks) { ranks.for_each_pair(body); });
}

std::vector<std::string> named_networks(const Job& job) {
    if (job.group.hosts.empty()) return {"lo"};
    if (!job.rails.empty()) return job.rails;
    return job.group.interface.empty() ? std::vector<std::string>(1) : split(job.group.interface, ",");
}

std::optional<Interface> interface_to_peer(const Ranks& pair, std::size_t rail) {
    if (!pair.spans_hosts()) return find_interface("lo");
    const std::string named = named_networks(pair.bench().job()).at(rail);
    if (!named.empty()) return find_interface(named);
    const auto address = resolve_host(pair.host(1 - pair.rank()));
    return address ? interface_towards(*address) : std::nullopt;
}

void for_each_rail(const Ranks& pair, const std::function<void(const RailEnd&)>& body) {
    const std::vector<std::string>& ports = pair.bench().job().rdma.ports;
    const double each = pair.bench().seconds_left() / static_cast<double>(ports.size());
    for (const std::string& port : ports) {
        std::array<char, 96> mine{};
        port.copy(mine.data(), mine.size() - 1);
        const std::string theirs = pair.trade(mine).data();
        if (port.empty() || theirs.empty()) continue;  // The leader reports the port that has no link.
        const std::string& first = pair.rank() == 0 ? port : theirs;
        RailEnd end{port, pair.spans_hosts() ? Subject::on_port(pair.subject(0, 1), first) : port};
        if (theirs != port) end.details["peer_port"] = theirs;
        pair.bench().end_in(each);
        pin_to(cores_near(pair, "sys/class/infiniband/" + end.device(), 1));
        pair.contain_failure(end.subject, [&] { body(end); });
    }
}

std::vector<Cpu> cores_near(const Ranks& ranks, const fs::path& device, std::size_t count) {
    std::vector<Cpu> cores = cpus_for_ranks(ranks.bench());
    const auto node =
        Root().number<int>(device / (Root().exists(device / "numa_node") ? "numa_node" : "device/numa_node"));
    const auto far =
        std::stable_partition(cores.begin(), cores.end(), [&](const Cpu& cpu) { return cpu.numa == node; });
    // Rails that run at once take different cores.
    const auto near = far == cores.begin() ? std::ssize(cores) : far - cores.begin();
    std::rotate(cores.begin(), cores.begin() + ranks.rail_index() * static_cast<std::ptrdiff_t>(count) % near,
                cores.begin() + near);
    // On a single machine, the two ends of a pair take alternate cores.
    const std::size_t stride = ranks.spans_hosts() ? 1 : 2;
    std::vector<Cpu> chosen;
    for (std::size_t i = ranks.spans_hosts() ? 0 : ranks.rank(); i < cores.size() && chosen.size() < count;
         i += stride)
        chosen.push_back(cores[i]);
    return chosen;
}

}  // namespace assay::suite
