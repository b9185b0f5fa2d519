#include "suite/cluster/host_requests.h"

#include "report/base/json.h"
#include "report/catalog/probes.h"
#include "suite/inventory/counters.h"
#include "suite/inventory/gpus.h"

namespace assay::suite {

HostRequest request_to(const std::string& host, const Group& group, const Probe& probe, double deadline,
                       HostAction action) {
    return {probe.name, host, deadline, {group.hosts.front(), group.hosts.back()}, std::move(action)};
}

std::map<std::string, HostState> HostRequests::send(const Actions& actions, ChangesSettings changes) {
    // Each port that resets may take half a minute to come back.
    constexpr double tuning_seconds = 900;
    std::vector<HostRequest> requests;
    requests.reserve(actions.size());
    for (const auto& [host, action] : actions) {
        const auto* inspection = std::get_if<InspectRequest>(&action);
        const double deadline = timeout_ + (changes == ChangesSettings::yes ? tuning_seconds : 0) +
                                (inspection != nullptr && !inspection->gpus.empty() ? nvml_timeout : 0);
        requests.push_back(request_to(host, hosts_, probes::group_settings, deadline, action));
    }
    std::map<std::string, HostState> states;
    const auto keep_state = [&](const std::string& host, HostMessage message) {
        if (auto* state = std::get_if<HostState>(&message)) states[host] = std::move(*state);
    };
    for (const Measurement& m : run_.supervisor.ask(requests, hosts_, keep_state)) {
        if (m.measured()) continue;
        trouble_.emplace(m.subject, m.reason.value_or(""));
        if (changes == ChangesSettings::yes) run_.group.measurements.push_back(m);
    }
    return states;
}

HostTuning HostRequests::apply(const HostSettings& settings) {
    HostTuning tuning{fmt::format("{}.{}", run_.group.run.id, ++sent_)};
    Actions actions;
    for (const auto& [host, list] : settings) {
        ApplyRequest request{tuning.owner};
        for (const Setting& setting : list) request.knobs[setting.knob] = setting.value;
        if (!list.empty()) actions[host] = request;
    }
    for (auto& [host, state] : send(actions, ChangesSettings::yes))
        tuning.changes[host] = std::move(state.changes);
    // A host that did not answer may still have made its changes, and a change that failed may be half made.
    const auto left_it_alone = [](const Change& change) {
        return change.outcome == ChangeOutcome::unchanged || change.outcome == ChangeOutcome::unsupported;
    };
    for (const auto& [host, action] : actions) {
        if (!tuning.changes.contains(host) || !std::ranges::all_of(tuning.changes.at(host), left_it_alone))
            tuning.hosts.push_back(host);
    }
    return tuning;
}

void HostRequests::restore(HostTuning& tuning) {
    Actions actions;
    for (const std::string& host : tuning.hosts) actions[host] = RestoreRequest{tuning.owner};
    for (const auto& [host, state] : send(actions, ChangesSettings::yes)) {
        for (Change& change : tuning.changes[host]) {
            const auto found = std::ranges::find(state.restored, change.file, &Restored::file);
            if (change.took_effect() && found != state.restored.end()) change.restored = found->after;
        }
    }
}

std::set<std::string> HostRequests::ping(const std::vector<std::string>& hosts) {
    Actions actions;
    for (const std::string& host : hosts) actions[host] = PingRequest{};
    std::set<std::string> alive;
    for (const auto& [host, state] : send(actions, ChangesSettings::no)) alive.insert(host);
    for (const std::string& host : hosts) {
        if (!alive.contains(host)) lost_.insert(host);
    }
    return alive;
}

void HostRequests::open_counters(const std::set<std::string>& hosts) {
    run_.progress.begin("reading health", 0);
    watched_ = hosts;
    Actions actions;
    for (const std::string& host : hosts) actions[host] = InspectRequest{};
    opening_ = send(actions, ChangesSettings::no);
}

void HostRequests::close_counters() {
    run_.progress.begin("reading health again", 0);
    Actions actions;
    for (const std::string& host : watched_) {
        if (!lost_.contains(host)) actions[host] = InspectRequest{gpus_used_by(run_.reports.at(host))};
    }
    std::map<std::string, HostState> closing = send(actions, ChangesSettings::no);
    for (const std::string& host : watched_) {
        Report& report = run_.reports.at(host);
        if (closing.contains(host)) assay::suite::close_counters(report.counters, closing.at(host).counters);
        add_health_between(opening_[host], closing[host], report, trouble_[host]);
    }
}

}  // namespace assay::suite
