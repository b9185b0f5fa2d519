#include "suite/run/supervisor/mpirun.h"

#include <unistd.h>

#include <csignal>

#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "suite/run/supervisor/disturbance.h"
#include "suite/run/supervisor/libraries.h"
#include "suite/run/supervisor/mpi_choice.h"
#include "suite/run/supervisor/mpi_transport.h"
#include "suite/run/supervisor/worker_start.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

// The job travels in pieces, as Linux allows one argument or variable only 128 KiB.
constexpr std::size_t piece_bytes = 96 * kib;
std::string piece_variable(std::size_t number) { return fmt::format("ASSAY_JOB_{}", number); }

// The subnet that all the hosts' names resolve to, if there is one.
MaybeText common_subnet(const Group& group) {
    std::vector<std::optional<std::uint32_t>> addresses(group.hosts.size());
    std::ranges::transform(group.hosts, addresses.begin(), resolve_host);
    // Debian gives a host's own name a loopback address.
    const auto loopback = find_interface("lo");
    std::erase_if(addresses,
                  [&](const auto& address) { return address && loopback && loopback->reaches(*address); });
    for (const Interface& interface : list_interfaces()) {
        const auto is_on_it = [&](const auto& address) { return address && interface.reaches(*address); };
        if (!addresses.empty() && std::ranges::all_of(addresses, is_on_it)) return interface.subnet();
    }
    return std::nullopt;
}

bool user_chose_interfaces(const std::string& part) {
    return std::getenv(("OMPI_MCA_" + part + "_tcp_if_include").c_str()) != nullptr ||
           std::getenv(("OMPI_MCA_" + part + "_tcp_if_exclude").c_str()) != nullptr;
}

// By default, Open MPI also tries docker0 and the like, which have the same address on every host. Ranks that
// use MPI only to synchronise stay on the hosts' own network, as the one that they test may be broken.
std::vector<std::string> interface_options(const Job& job, const MaybeText& own) {
    if (user_chose_interfaces("btl")) return {};
    const bool takes_named = !job.group.interface.empty() && (job.measures_mpi || !own);
    const std::string chosen = takes_named ? job.group.interface : own.value_or("");
    if (!chosen.empty()) return {"--mca", "btl_tcp_if_include", chosen};
    return {"--mca", "btl_tcp_if_exclude", "lo,docker0,virbr0,cni0,podman0,lxcbr0"};
}

// The daemons keep off the rails that are not the hosts' own network, which may be reset or broken. By name, as
// Open MPI 5 mistakes subnets here.
std::vector<std::string> daemon_options(const Job& job, const MaybeText& own) {
    std::vector<std::string> others;
    for (const std::string& network : job.rails.empty() ? split(job.group.interface, ",") : job.rails) {
        const auto interface = find_interface(network);
        if (own && interface && interface->subnet() != own) others.push_back(interface->name);
    }
    if (others.empty() || user_chose_interfaces("oob")) return {};
    return {"--mca", "oob_tcp_if_exclude", join(others, ",")};
}

// "mpirun (Open MPI) 5.0.7"
int major_version(const std::string& mpirun) {
    const std::string text = run_command({{mpirun, "--version"}}, 60).output;
    const std::size_t start = text.find(") ");
    return start == std::string::npos
               ? 0
               : parse_number<int>(text.substr(start + 2, text.find('.', start) - start - 2)).value_or(0);
}

// A daemon needs some descriptors for each of its ranks. Open MPI 5 holds half a line of output back, and then
// joins it to the next output on either stream.
std::vector<std::string> version_options(const std::string& mpirun) {
    static std::map<std::string, int> versions;
    if (!versions.contains(mpirun)) versions[mpirun] = major_version(mpirun);
    if (versions.at(mpirun) < 5) return {"--mca", "opal_set_max_sys_limits", "openfiles"};
    return {"--prtemca", "prte_set_max_sys_limits", "openfiles", "--output", ":raw"};
}

// mpirun itself passes on only Open MPI's own variables.
std::vector<std::string> export_options(Command& command, std::vector<std::string> variables) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const auto is_its_start = [&](const char* start) { return text.starts_with(start); };
        if (std::ranges::any_of(std::array{"NCCL_", "FI_", "UCX_", "OFI_NCCL_", "JAX_", "XLA_"}, is_its_start))
            variables.emplace_back(text.substr(0, text.find('=')));
    }
    // Open MPI refuses -x beside this list.
    constexpr const char* list_variable = "OMPI_MCA_mca_base_env_list";
    if (const char* list = std::getenv(list_variable)) {
        variables.emplace_back(list);
        command.variables[list_variable] = join(variables, ";");
        return {};
    }
    std::vector<std::string> options;
    for (const std::string& name : variables) options.insert(options.end(), {"-x", name});
    return options;
}

// A login on another host has not activated the environment in which the user has CUDA's libraries or JAX.
void pass_on_environments(const ProbeOptions& options, Command& command, std::vector<std::string>& names) {
    for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
        if (std::getenv(name) != nullptr) names.emplace_back(name);
    }
    if (const auto python = find_python(options)) {
        command.variables[python_variable] = *python;
        names.emplace_back(python_variable);
    }
}

std::vector<std::string> host_options(const Group& group) {
    std::vector<std::string> options;
    for (const std::string& host : group.hosts) {
        if (options.empty() || options.back().size() > piece_bytes)
            options.insert(options.end(), {"--host", ""});
        options.back() += fmt::format("{}{}:{}", options.back().empty() ? "" : ",", host, group.ranks_per_host);
    }
    return options;
}

// Where the ranks run, and how they reach each other.
std::vector<std::string> placement_options(const Job& job, const std::string& mpirun) {
    const Group& group = job.group;
    std::vector<std::string> words = host_options(group);
    const auto add = [&](const std::vector<std::string>& more) {
        words.insert(words.end(), more.begin(), more.end());
    };
    add({"--map-by", fmt::format("ppr:{}:node:OVERSUBSCRIBE", group.ranks_per_host)});
    add({"-n", std::to_string(std::max<std::ptrdiff_t>(std::ssize(group.hosts), 1) * group.ranks_per_host)});
    if (group.hosts.empty()) return words;
    add({"--mca", "plm_rsh_no_tree_spawn", "1"});
    if (!group.remote_shell.empty()) add({"--mca", "plm_rsh_agent", group.remote_shell});
    const MaybeText own = common_subnet(group);
    add(interface_options(job, own));
    add(daemon_options(job, own));
    add(version_options(mpirun));
    if (job.has_worker()) add(transport_options(job, [&] { return open_mpi_info(mpirun); }));
    return words;
}

// In a shared folder, two mpiruns race to create and remove Open MPI's session folder, and the loser fails.
void give_temporary_folder(Command& command, const fs::path& folder) {
    if (std::getenv("SLURM_JOB_ID") == nullptr) {
        command.variables["TMPDIR"] = folder;
        return;
    }
    // Slurm would make mpirun's TMPDIR on every host, and leave it there. Open MPI reads TEMP where TMPDIR is
    // unset, and only then does srun give the hosts another.
    const char* usual = std::getenv("TMPDIR");
    command.hidden_variables.emplace_back("TMPDIR=");
    command.variables["TEMP"] = folder;
    command.variables["SLURM_EXPORT_ENV"] = fmt::format("ALL,TMPDIR={}", usual == nullptr ? "/tmp" : usual);
}

}  // namespace

Command group_command(Job job, const fs::path& folder, const std::optional<HostRequest>& request) {
    // If mpirun outlives us, SIGTERM lets it take its remote ranks along.
    Command command{
        .hidden_variables = {"BENCHMARK_", "ASSAY_JOB_"}, .isolate = true, .parent_death_signal = SIGTERM};
    give_temporary_folder(command, folder);
    job.resources = {};  // Each host knows its own.
    const std::string encoded = base64(to_json(request ? RankRequest(*request) : RankRequest(job)));
    std::vector<std::string> pieces;
    command.variables[run_variable] = run_token();
    for (std::size_t at = 0; at < encoded.size(); at += piece_bytes) {
        pieces.push_back(piece_variable(pieces.size()));
        command.variables[pieces.back()] = encoded.substr(at, piece_bytes);
    }

    const MpiChoice mpi = chosen_mpi();
    // Every host has the copy at the same path.
    const auto on_hosts = [&](const fs::path& path) {
        const auto top = movable_installation();
        return top && !job.group.copy.empty() ? job.group.copy / path.lexically_relative(*top) : path;
    };
    const std::string mpirun =
        mpi.is_bundled ? on_hosts(mpi.mpirun.value_or("")) : mpi.mpirun.value_or("mpirun");
    std::vector<std::string>& words = command.arguments;
    const auto add = [&](const std::vector<std::string>& more) {
        words.insert(words.end(), more.begin(), more.end());
    };
    add({mpirun, "--allow-run-as-root", "--bind-to", "none", "--wdir", "/"});
    add(placement_options(job, mpirun));
    pieces.emplace_back(run_variable);
    if (!mpi.is_bundled && !mpi.libraries.empty()) {
        prepend_library_folder(command.variables, mpi.libraries);
        pieces.emplace_back("LD_LIBRARY_PATH");
    }
    pass_on_environments(job.options, command, pieces);
    add(export_options(command, pieces));
    add({on_hosts(this_program()), "rank"});
    return command;
}

std::vector<std::string> application_launcher(Job job, bool has_rank_per_core) {
    job.measures_mpi = true;
    Command command;
    // A login on another host has none of the modules or environments that the user loaded here.
    std::vector<std::string> variables{run_variable};
    if (std::getenv("LD_LIBRARY_PATH") != nullptr) variables.emplace_back("LD_LIBRARY_PATH");
    const std::vector<std::string> exports = export_options(command, variables);
    std::vector<std::string> words{"env"};
    for (const auto& [name, value] : command.variables) words.push_back(fmt::format("{}={}", name, value));
    // Open MPI 4 would bind ranks to cores outside this process's affinity mask.
    const bool binds = has_rank_per_core && std::ssize(own_cpus()) == sysconf(_SC_NPROCESSORS_ONLN);
    const std::string mpirun = users_mpirun().value_or("mpirun");
    words.insert(words.end(), {mpirun, "--allow-run-as-root", "--bind-to", binds ? "core" : "none"});
    std::ranges::copy(placement_options(job, mpirun), back_inserter(words));
    std::ranges::copy(exports, back_inserter(words));
    // mpirun puts its own folder first, where /usr/bin/lmp would hide the user's own build.
    if (const char* path = std::getenv("PATH"))
        words.insert(words.end(), {"env", fmt::format("PATH={}", path)});
    return words;
}

RankRequest request_from_environment() {
    std::string encoded;
    for (std::size_t number = 0;; ++number) {
        const char* piece = std::getenv(piece_variable(number).c_str());
        if (piece == nullptr) break;
        encoded += piece;
        unsetenv(piece_variable(number).c_str());
    }
    if (encoded.empty()) throw InputError("'assay rank' is an internal command. Use 'assay run --hosts'.");
    return from_json<RankRequest>(from_base64(encoded).value_or(""), "the job");
}

}  // namespace assay::suite
