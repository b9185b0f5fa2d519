#include "suite/supervisor/remote.h"

#include <csignal>
#include <limits>

#include "report/record/json.h"
#include "report/sign/encoding.h"
#include "tuning/host/network.h"

namespace assay {
namespace {

constexpr std::string_view roll_prefix = "@assay ";
// Ranks speak every second. A saturated link or a loaded host can hold them up for a few.
constexpr double longest_silence = 15;
constexpr double time_for_complaints = 2;
constexpr std::size_t most_complaints_told = 3;

// The subnet that all the hosts' names lead to, if there is one.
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

// Left to itself, Open MPI also tries docker0 and the like, which have the same address on every host.
std::vector<std::string> interface_options(const Group& group) {
    if (user_chose_interfaces("btl")) return {};
    const std::string chosen = group.interface.empty() ? common_subnet(group).value_or("") : group.interface;
    if (!chosen.empty()) return {"--mca", "btl_tcp_if_include", chosen};
    return {"--mca", "btl_tcp_if_exclude", "lo,docker0,virbr0,cni0,podman0,lxcbr0"};
}

// The daemons keep off the rails that are not the hosts' own network, which may be reset or broken. By name, as
// Open MPI 5 mistakes subnets here.
std::vector<std::string> daemon_options(const Job& job) {
    const MaybeText own = common_subnet(job.group);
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

// Open MPI 5 holds half a line back, and then joins it to whatever either stream says next.
std::vector<std::string> output_options(const std::string& mpirun) {
    static const bool holds_lines = major_version(mpirun) >= 5;
    return holds_lines ? std::vector<std::string>{"--output", ":raw"} : std::vector<std::string>();
}

// In a shared folder, two mpiruns race to make and remove Open MPI's own, and the loser fails.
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

// mpirun's reason comes first, among lines of dashes and pages of advice.
std::string first_words(const std::string& output) {
    for (const std::string& line : split(output, "\r\n")) {
        if (line.find_first_not_of("- ") != std::string::npos)
            return ": " + shorten(printable(trim(line)), 200);
    }
    return {};
}

enum class Blame : std::uint8_t { killed, failed, cleaned_up };

// A rank fails by itself when it misses its peer, and mpirun then ends the rest with SIGTERM.
Blame blame_in(const std::string& news) {
    if (news.find(Exit{.signal = SIGTERM}.describe()) != std::string::npos) return Blame::cleaned_up;
    return news.find("ended by signal") != std::string::npos ? Blame::killed : Blame::failed;
}

}  // namespace

Command group_command(Job job, const fs::path& channel) {
    const Group& group = job.group;
    std::vector<std::string> slots;
    slots.reserve(group.hosts.size());
    for (const std::string& host : group.hosts)
        slots.push_back(fmt::format("{}:{}", host, group.ranks_per_host));
    // If mpirun outlives us, SIGTERM lets it take its remote ranks along.
    Command command{.hidden_variables = {"BENCHMARK_"},
                    .isolate = true,
                    .parent_death_signal = SIGTERM,
                    .output_file = channel};
    give_temporary_folder(command, channel.parent_path());
    std::vector<std::string>& words = command.arguments;
    words = {find_mpirun().value_or("mpirun"),
             "--allow-run-as-root",
             "--bind-to",
             "none",
             "--host",
             join(slots, ","),
             "--map-by",
             fmt::format("ppr:{}:node:OVERSUBSCRIBE", group.ranks_per_host),
             "--wdir",
             "/",
             "-n",
             std::to_string(std::ssize(group.hosts) * group.ranks_per_host),
             "--mca",
             "plm_rsh_no_tree_spawn",
             "1"};
    if (!group.remote_shell.empty()) words.insert(words.end(), {"--mca", "plm_rsh_agent", group.remote_shell});
    for (const auto& options : {interface_options(group), daemon_options(job), output_options(words[0])})
        words.insert(words.end(), options.begin(), options.end());
    // A campaign's ranks must reach each other also where the rail that they test is broken.
    if (!job.rails.empty())
        words.insert(words.end(), {"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"});
    job.resources = {};  // Each host knows its own.
    words.insert(words.end(), {this_program(), "rank", base64(to_json(job))});
    return command;
}

std::string roll_line(const std::string& host, std::string_view news) {
    return fmt::format("{}{} {}\n", roll_prefix, host, shorten(printable(news), 400));
}

std::string RollCall::add(const std::string& output, double time) {
    if (hosts_.empty()) return output;
    std::string other;
    for (const std::string& line : lines_.add(output)) {
        const auto start = line.find(roll_prefix);
        const auto space = start == std::string::npos ? start : line.find(' ', start + roll_prefix.size());
        if (space == std::string::npos) {
            other += line + "\n";
            continue;
        }
        const std::string host = line.substr(start + roll_prefix.size(), space - start - roll_prefix.size());
        const std::string news = line.substr(space + 1);
        last_heard_[host] = news == "done" ? std::numeric_limits<double>::infinity() : time;
        if (news == "alive" || news == "done") continue;
        const auto earlier = std::ranges::find(complaints_, host, &Complaint::host);
        if (earlier == complaints_.end()) {
            complaints_.push_back({host, news, time});
        } else if (blame_in(news) < blame_in(earlier->news)) {
            earlier->news = news;
        }
    }
    return other;
}

bool RollCall::awaits_complaints(double time) const {
    return !complaints_.empty() && time < complaints_.front().time + time_for_complaints;
}

std::string RollCall::describe_complaints() const {
    std::vector<std::string> told;
    for (const Blame blame : {Blame::killed, Blame::failed, Blame::cleaned_up}) {
        if (blame == Blame::cleaned_up && !told.empty()) break;
        for (const Complaint& complaint : complaints_) {
            if (blame_in(complaint.news) == blame)
                told.push_back(fmt::format("on {}, {}", complaint.host, trim(complaint.news)));
        }
    }
    if (const std::size_t count = told.size(); count > most_complaints_told) {
        told.resize(most_complaints_told);
        told.push_back(fmt::format("and on {} more", count - most_complaints_told));
    }
    return join(told, "; ");
}

MaybeText RollCall::casualty(double time, bool failed, const std::string& other_output) const {
    if (!complaints_.empty()) return describe_complaints();
    std::vector<std::string> silent;
    std::vector<std::string> absent;
    for (const std::string& host : hosts_) {
        if (!last_heard_.contains(host)) {
            absent.push_back(host);
        } else if (time - last_heard_.at(host) > longest_silence) {
            silent.push_back(host);
        }
    }
    if (!silent.empty()) return join(silent, ", ") + " stopped answering: cut off, or down";
    if (failed && !absent.empty())
        return "Assay never started on " + join(absent, ", ") + first_words(other_output);
    return std::nullopt;
}

}  // namespace assay
