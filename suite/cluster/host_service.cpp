#include "suite/cluster/host_service.h"

#include <unistd.h>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "suite/cluster/host_agent.h"
#include "suite/cluster/host_runs.h"
#include "suite/cluster/host_state.h"
#include "suite/cluster/link_watch.h"
#include "suite/config/travelling_files.h"
#include "suite/run/run.h"
#include "suite/run/supervisor/mpi_choice.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

void send_to_leader(const HostMessage& message) {
    std::ignore = write_all(STDOUT_FILENO, to_json(message) + "\n");
}

Settings settings_in(const RunRequest& request, const fs::path& folder, const std::string& host) {
    Settings settings;
    unpack_files(request.files, folder);
    for (const auto& [name, value] : request.settings)
        apply_setting(settings,
                      {name, request.files.contains(value) ? (folder / value).string() : value, host});
    return settings;
}

void measure_host(const Settings& settings, Interrupts& interrupts, double start) {
    UpdateWriter writer;
    const RunListener listener{
        .interim = [&](const Report& report) { send_to_leader(writer.whole(report)); },
        .advanced = [&](const Report& report) { send_to_leader(writer.update(report, now() - start)); },
        .progress = {.on_stage = send_to_leader, .prints = false}};
    send_to_leader(
        writer.whole(run_node(settings, plan_run(settings, {}, Stage::member), interrupts, listener)));
}

}  // namespace

ExitCode serve_host_request(const HostRequest& request) {
    leave_bundled_mpi();
    HostAgent agent(request.host);
    return agent.serve([&](const fs::path& folder) {
        const double start = now();
        const std::jthread heartbeat = agent.start_heartbeat();
        // The leader's own host may have no connection open just now. These mark the run's link as in use.
        std::vector<Descriptor> connections;
        for (const std::string& peer : request.run_peers) {
            if (const auto address = resolve_host(peer)) connections.push_back(socket_towards(*address));
        }
        const auto carry_out = [&]<class Action>(const Action& action) {
            if constexpr (std::is_same_v<Action, RunRequest>) {
                measure_host(settings_in(action, folder, request.host), agent.interrupts(), start);
            } else if constexpr (std::is_same_v<Action, WatchRequest>) {
                watch_links(action, agent.interrupts(), send_to_leader);
            } else {
                send_to_leader(respond(action));
            }
        };
        std::visit(carry_out, request.action);
        send_to_leader(Measurement{.probe = request.probe,
                                   .metric = "seconds",
                                   .subject = request.host,
                                   .better = Better::lower,
                                   .samples = {now() - start}});
        send_to_leader(Done{});
        agent.say(HostStatus::done);
        return exit_done;
    });
}

}  // namespace assay::suite
