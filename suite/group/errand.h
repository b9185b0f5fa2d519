#pragma once

#include "suite/group/account.h"
#include "suite/supervisor/supervisor.h"

namespace assay {

using HostSettings = std::map<std::string, std::vector<Setting>>;
using HostChanges = std::map<std::string, std::vector<Change>>;

// The leader's side. A host that cannot do its errand is recorded in the group's measurements.
class Errands {
public:
    // `patience` is how long an errand that changes nothing may take.
    Errands(Supervisor& supervisor, Report& group, Group hosts, double patience)
        : supervisor_(supervisor), group_(group), hosts_(std::move(hosts)), patience_(patience) {}

    // Has the settings in force while `work` runs, and gives the changes with what was read back after them.
    HostChanges with_settings(const HostSettings& settings,
                              const std::function<void(const HostChanges&)>& work);
    // Those of `hosts` that still answer.
    std::set<std::string> roll_call(const std::vector<std::string>& hosts);
    void open_counters(const std::map<std::string, Report>& reports);
    // Moves the end of each host's counters to now, and adds the errors since they were opened to its health.
    void close_counters(std::map<std::string, Report>& reports);

private:
    enum class Stakes { none, settings };
    std::map<std::string, Account> send(const std::map<std::string, Errand>& errands, Stakes stakes);

    Supervisor& supervisor_;
    Report& group_;
    Group hosts_;
    double patience_;
    int sent_ = 0;
    std::map<std::string, Account> opening_;
    std::map<std::string, std::string> trouble_;  // Why a host first failed an errand.
};

}  // namespace assay
