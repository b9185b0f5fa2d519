#pragma once

#include <list>

#include "report/base/process.h"
#include "suite/boot/rendezvous.h"
#include "suite/serve/protocol/messages.h"

// SSH between booted images, for one group run. Its keys are made in memory at boot, and end with the run.
namespace assay::suite {

// Which of the hosts this machine is. Throws InputError if it is none.
std::string own_address(const Rendezvous& rendezvous);

// This boot's one key, for either role. Returns its public half. Throws InputError.
std::string make_ssh_key();

// How long a leader gives its SSH sessions to start. It starts them all at once, and each costs it CPU time.
double connect_seconds(std::size_t hosts);

// While this lives, plain `ssh HOST` reaches each member that came.
class SshMesh {
public:
    explicit SshMesh(const std::vector<Peer>& members);
    SshMesh(const SshMesh&) = delete;
    SshMesh& operator=(const SshMesh&) = delete;
    ~SshMesh();

    // Tells the members that their reports are with the leader.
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

// Lets the leader in until it has finished. Throws InputError if it does not come within `wait`
// seconds, or goes without a report.
void serve_leader(const Peer& leader, const std::string& self, double wait);

}  // namespace assay::suite
