#include "suite/boot/fleet_duties.h"

#include <unistd.h>

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/sign/encoding.h"
#include "report/sign/folder.h"
#include "suite/boot/ssh_mesh.h"
#include "suite/run/supervisor/disturbance.h"

namespace assay::suite {
namespace {

const char* name_of_duty(const NextStep& next) {
    return next.duty == UploadKind::soak ? "the soak" : "the pair tests";
}

// Returns this node's name among them.
std::string learn_peers(const std::vector<Peer>& peers) {
    std::string names = "127.0.0.1 localhost\n";
    Rendezvous rendezvous;
    for (const Peer& peer : peers) {
        names += peer.address + " " + peer.name + "\n";
        rendezvous.hosts.push_back(peer.name);
    }
    replace_file("/etc/hosts", names);
    return own_address(rendezvous);
}

}  // namespace

FleetDuties::FleetDuties(FleetLink& link, std::vector<std::string> flags, std::vector<std::string> subnets,
                         const Console& console)
    : link_(link), flags_(std::move(flags)), subnets_(std::move(subnets)), console_(console) {
    if (!link.soaks()) return;
    // With one token for the whole fleet, the node's own run does not count the soak as a disturbance.
    setenv(run_variable, hex(sha256(link.url())).substr(0, 16).c_str(), 1);
    // Open MPI goes by this name, so it must not change under the burn-in's own ranks.
    std::ignore = sethostname(link.name().data(), link.name().size());
}

void FleetDuties::follow(const RunEvent& event) {
    const auto* stage = std::get_if<StageEvent>(&event);
    if (stage != nullptr && stage->burns_in && link_.soaks() && !thread_.joinable())
        thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void FleetDuties::finish() { thread_.joinable() ? thread_.join() : work({}); }

void FleetDuties::work(const std::stop_token& stop) try {
    std::optional<LeaderAccess> access;
    NextRequest request;
    for (int term = -1; !stop.stop_requested(); sleep_seconds(4)) {
        const NextStep next = link_.ask_next_step(request);
        if (next.action == Action::finish) break;
        const bool is_new = next.action != Action::wait && std::exchange(term, next.term) != next.term;
        if (is_new || next.action == Action::wait) access.reset();
        if (!is_new) continue;
        const std::string self = learn_peers(next.peers);
        if (next.action == Action::serve) {
            console_.say(fmt::format("Joining {}, which {} leads.", name_of_duty(next), next.peers.at(0).name));
            access.emplace(next.peers.at(0), self);
            continue;
        }
        link_.set_leading(true);
        try {
            lead(next);
        } catch (const std::runtime_error& error) {
            console_.say(error.what());
        }
        link_.set_leading(false);
        request.term_led = term;
    }
    forget_ssh_key();
} catch (const std::exception& error) {
    console_.say(error.what());
}

void FleetDuties::lead(const NextStep& next) {
    console_.say(fmt::format("Leading {} of {}.", name_of_duty(next), counted(next.peers.size(), "node")));
    await_members({next.peers.begin() + 1, next.peers.end()});
    const bool is_soak = next.duty == UploadKind::soak;
    const fs::path folder = fmt::format("/run/assay/reports/{}-{}", name_of(next.duty), next.term);
    Command command{{"assay", "run", "--out=" + folder.string()}};
    if (!subnets_.empty()) command.arguments.push_back("--interface=" + join(subnets_, ","));
    for (const std::string& setting : next.settings) command.arguments.push_back("--" + setting);
    command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
    const auto on_event = [&](const RunEvent& event) {
        // During the soak, the collector shows the stage of this node's own run.
        if (!is_soak) return link_.follow(event);
        try {
            if (std::holds_alternative<InterimEvent>(event)) link_.upload(next.duty, folder, Delivery::interim);
        } catch (const std::runtime_error& error) {
            console_.say(error.what());
        }
    };
    run_with_events(command, [&](std::string_view text) { console_.write(text); }, on_event);
    link_.upload(next.duty, folder);
    if (!is_soak) return;
    const std::optional<Soak> soak = parse_report(read_file(folder / report_file), folder).soak;
    if (!soak || !soak->finished)
        link_.set_problems({"soak: it ended early. Its report, in the campaign's folder soak, says why."});
}

}  // namespace assay::suite
