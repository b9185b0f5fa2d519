#include "suite/boot/pair_tests.h"

#include "report/base/error.h"
#include "suite/boot/ssh_mesh.h"

namespace assay::suite {

void join_pair_tests(FleetLink& link, const std::vector<std::string>& flags,
                     const std::vector<std::string>& subnets, const Console& console) {
    const NextStep next = link.await_next_step();
    if (next.action == Action::finish) return;
    std::string names = "127.0.0.1 localhost\n";
    Rendezvous rendezvous;
    for (const Peer& peer : next.peers) {
        names += peer.address + " " + peer.name + "\n";
        rendezvous.hosts.push_back(peer.name);
    }
    replace_file("/etc/hosts", names);
    const std::string self = own_address(rendezvous);
    if (next.action == Action::serve) {
        console.say(fmt::format("Joining the pair tests, which {} leads.", next.peers.at(0).name));
        return serve_leader(next.peers.at(0), self, rendezvous.wait + connect_seconds(next.peers.size()));
    }

    console.say("Leading the pair tests of " + counted(next.peers.size(), "node") + ".");
    SshMesh mesh({next.peers.begin() + 1, next.peers.end()});
    const fs::path folder = "/run/assay/reports/fabric";
    Command command{{"assay", "run", "--out=" + folder.string()}};
    if (!subnets.empty()) command.arguments.push_back("--interface=" + join(subnets, ","));
    for (const std::string& setting : next.settings) command.arguments.push_back("--" + setting);
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    run_with_events(
        command, [&](std::string_view text) { console.write(text); },
        [&](const RunEvent& event) { link.follow(event); });
    mesh.dismiss();
    link.upload(UploadKind::fabric, folder);
}

}  // namespace assay::suite
