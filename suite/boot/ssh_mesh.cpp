#include "suite/boot/ssh_mesh.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "report/base/clock.h"
#include "report/base/error.h"
#include "suite/run/supervisor/supervisor.h"
#include "tuning/host/network.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

const fs::path mesh_folder = "/run/assay/group";

void configure_client(const std::vector<Peer>& members) {
    std::string known;
    for (const Peer& member : members) known += lower(member.name) + " " + member.ssh_key + "\n";
    replace_file(mesh_folder / "known_hosts", known);
    fs::create_directories("/root/.ssh");
    replace_file(
        "/root/.ssh/config",
        fmt::format("IdentityFile {0}/key\nUserKnownHostsFile {0}/known_hosts\nStrictHostKeyChecking yes\n"
                    "UpdateHostKeys no\nBatchMode yes\nConnectTimeout 60\n",
                    mesh_folder.string()));
}

Command server_command(const Peer& leader, const std::string& self) {
    fs::create_directories("/run/sshd");
    fs::remove(mesh_folder / "authorized_keys");
    create_file(mesh_folder / "authorized_keys", "restrict " + leader.ssh_key + "\n", 0600);
    replace_file(
        mesh_folder / "sshd_config",
        fmt::format("ListenAddress {1}\nHostKey {0}/key\nAuthorizedKeysFile {0}/authorized_keys\nPidFile none\n"
                    "AuthenticationMethods publickey\nPermitRootLogin prohibit-password\nUsePAM no\n"
                    "DisableForwarding yes\nClientAliveInterval 60\nClientAliveCountMax 5\n",
                    mesh_folder.string(), self));
    return {.arguments = {"/usr/sbin/sshd", "-D", "-f", mesh_folder / "sshd_config"}, .isolate = true};
}

// Waits until the process prints `word` or exits, or until the time `end`.
void await_word(Process& process, std::string_view word, double end) {
    for (std::string output; !contains(output, word) && !process.exit() && now() < end;
         output += process.read_output()) {
        std::vector<pollfd> descriptors;
        process.watch(descriptors);
        wait_for(descriptors, end - now());
    }
}

}  // namespace

std::string make_ssh_key() {
    fs::create_directories(mesh_folder);
    fs::permissions(mesh_folder, fs::perms::owner_all);
    const Finished made =
        run_command({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", mesh_folder / "key"}}, 60);
    if (!made.ok()) throw InputError("hosts: no SSH key could be made: {}", trim(made.output));
    return trim(read_file(mesh_folder / "key.pub"));
}

std::string own_address(const Rendezvous& rendezvous) {
    for (const std::string& host : rendezvous.hosts) {
        const auto address = resolve_host(host);
        if (!address || std::ranges::count(list_interfaces(), *address, &Interface::address) == 0) continue;
        // Open MPI treats hosts with the same name as one machine, and recognises the local host by its name.
        const bool is_number = host.find_first_not_of("0123456789.") == std::string::npos;
        const std::string name = is_number ? "assay-" + join(split(host, "."), "-") : host;
        if (sethostname(name.data(), name.size()) != 0) throw std::system_error(last_error(), "sethostname");
        return host;
    }
    throw InputError("hosts: this machine has none of these addresses. Give it one with rail, or by DHCP.");
}

double connect_seconds(std::size_t hosts) { return 180 + 0.25 * static_cast<double>(hosts); }

SshMesh::Keepalive::Keepalive(const std::string& host)
    : input(open_channel(mesh_folder / ("to-" + host))),
      ssh({.arguments = {"ssh", "-o", "ConnectionAttempts=180", host,
                         fmt::format(
                             "cd {} && exec flock keepalive sh -c 'touch began; echo ready; cat >last-word'",
                             mesh_folder.string())},
           .input_file = mesh_folder / ("to-" + host)}) {}

SshMesh::SshMesh(const std::vector<Peer>& members) {
    configure_client(members);
    for (const Peer& member : members) keepalives_.emplace_back(member.name);
    const double end = now() + connect_seconds(members.size());
    for (Keepalive& keepalive : keepalives_) await_word(keepalive.ssh, "ready", end);
}

void SshMesh::dismiss() {
    for (const Keepalive& keepalive : keepalives_) std::ignore = write_all(keepalive.input.get(), "done\n");
}

SshMesh::~SshMesh() {
    for (Keepalive& keepalive : keepalives_) keepalive.input = Descriptor();
    const double end = now() + 30 + 0.1 * static_cast<double>(keepalives_.size());
    for (Keepalive& keepalive : keepalives_) await_word(keepalive.ssh, "\n", end);
    forget_ssh_key();
}

void serve_leader(const Peer& leader, const std::string& self, double wait) {
    {
        const Process server(server_command(leader, self));
        const double end = now() + wait;
        while (!fs::exists(mesh_folder / "began") && !server.exit() && now() < end) sleep(1);
        // Block instead of polling: this machine's jitter is about to be measured.
        const Descriptor keepalive = open_file(mesh_folder / "keepalive", O_RDONLY);
        if (keepalive) flock(keepalive.get(), LOCK_EX);
    }
    const bool finished = Root().text(mesh_folder / "last-word") == "done";
    fs::remove_all(mesh_folder);
    if (!finished) throw InputError("hosts: the leader, {}, disconnected before it had a report.", leader.name);
}

LeaderAccess::LeaderAccess(const Peer& leader, const std::string& self)
    : server_(server_command(leader, self)) {}

// A member may not listen yet, or may still have the key of the leader before this one.
void await_members(const std::vector<Peer>& members) {
    configure_client(members);
    std::list<Process> logins;
    const auto log_in = [](const Peer& member) {
        return Command{.arguments = {"sh", "-c", R"(until ssh "$0" echo ready 2>/dev/null; do sleep 2; done)",
                                     member.name},
                       .isolate = true};
    };
    raise_descriptor_limit();
    for (const Peer& member : members) logins.emplace_back(log_in(member));
    const double end = now() + connect_seconds(members.size());
    for (Process& login : logins) await_word(login, "ready", end);
}

void forget_ssh_key() {
    std::error_code ignored;
    fs::remove_all(mesh_folder, ignored);
}

}  // namespace assay::suite
