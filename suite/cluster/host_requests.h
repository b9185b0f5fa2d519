#pragma once

#include "report/catalog/probe.h"
#include "suite/cluster/group_tests.h"
#include "suite/cluster/host_state.h"

namespace assay::suite {

using HostSettings = std::map<std::string, std::vector<Setting>>;
using HostChanges = std::map<std::string, std::vector<Change>>;

// Settings that were applied together, to be undone together.
struct HostTuning {
    std::string owner;
    std::vector<std::string> hosts;  // Those that may have changed something.
    HostChanges changes;

    bool took_effect() const {
        return std::ranges::any_of(changes, [](const auto& host) { return any_in_force(host.second); });
    }
};

HostRequest request_to(const std::string& host, const Group& group, const Probe& probe, double deadline,
                       HostAction action);

// The leader's side. A host that cannot apply or restore its settings is recorded in the group's measurements.
class HostRequests {
public:
    // `timeout` is how long a request that changes nothing may take.
    HostRequests(const GroupRun& run, const Group& hosts, double timeout)
        : run_(run), hosts_(hosts), timeout_(timeout) {}

    HostTuning apply(const HostSettings& settings);
    // Also undoes all that was applied later, and notes what is read back.
    void restore(HostTuning& tuning);
    // Those of `hosts` that still answer. The others are not asked for their health again.
    std::set<std::string> ping(const std::vector<std::string>& hosts);
    void open_counters(const std::set<std::string>& hosts);
    // Moves the end of each host's counters to now, and adds the errors since they were opened to its health.
    void close_counters();

private:
    using Actions = std::map<std::string, HostAction>;  // By host.
    enum class ChangesSettings { no, yes };
    std::map<std::string, HostState> send(const Actions& actions, ChangesSettings changes);

    GroupRun run_;
    const Group& hosts_;
    double timeout_;
    int sent_ = 0;
    std::set<std::string> watched_, lost_;
    std::map<std::string, HostState> opening_;
    std::map<std::string, std::string> trouble_;  // Why a host first failed a request.
};

}  // namespace assay::suite
