#pragma once

#include <list>

#include "report/base/process.h"
#include "suite/boot/rendezvous.h"
#include "suite/serve/protocol/messages.h"

// SSH between booted images, for one group run. Its keys are generated in memory at boot, and deleted after the
// run.
namespace assay::suite {

// Which of the hosts this machine is. Throws InputError if it is none.
std::string own_address(const Rendezvous& rendezvous);

// Generates this boot's SSH key, used as both host key and client key. Returns the public key. Throws
// InputError.
std::string make_ssh_key();

// How long a leader gives its SSH sessions to start. It starts them all at once, and each costs it CPU time.
double connect_seconds(std::size_t hosts);

// While this object exists, plain `ssh HOST` reaches each member that joined.
class SshMesh {
public:
    explicit SshMesh(const std::vector<Peer>& members);
    SshMesh(const SshMesh&) = delete;
    SshMesh& operator=(const SshMesh&) = delete;
    ~SshMesh();

    // Tells the members that the leader has their reports.
    void dismiss();

private:
    // An idle session, whose end tells a member that the leader has finished or is gone.
    struct Keepalive {
        explicit Keepalive(const std::string& host);
        Descriptor input;
        Process ssh;
    };
    std::list<Keepalive> keepalives_;
};

// Runs sshd for the leader until the leader has finished. Throws InputError if the leader does not connect
// within `wait` seconds, or disconnects without a report.
void serve_leader(const Peer& leader, const std::string& self, double wait);

// In a fleet, the collector tells the nodes when a run begins and ends, and one key serves for several runs.
// While this object exists, that leader can log in here.
class LeaderAccess {
public:
    LeaderAccess(const Peer& leader, const std::string& self);

private:
    Process server_;
};
// Returns once plain `ssh HOST` reaches each member, or their time to answer is over.
void await_members(const std::vector<Peer>& members);
void forget_ssh_key();

}  // namespace assay::suite
