#pragma once

#include "suite/cluster/soak_spells.h"
#include "suite/run/supervisor/host_messages.h"

namespace assay::suite {

// Turns what a soak's hosts and workers say into its record. It reads no clock: every time that it is given
// counts from the start of the soak, and the hosts' own clocks need not agree.
class SoakLog {
public:
    // `blank` names the hosts and the rails. `leaves` has each host's switch, where that is known.
    SoakLog(Soak blank, std::map<std::string, std::string> leaves);

    void hear(const std::string& host, const LinkReading& reading, double arrived);
    // When the host's last reading arrived.
    std::optional<double> last_heard(const std::string& host) const;
    bool has_link_down(const std::string& host) const;
    void drop(const std::string& host, const std::string& why);
    // Returns whether any pair sent anything.
    bool add_round(const std::vector<Measurement>& results, double started, double ended);

    Soak record(double seconds) const;

private:
    struct HostClock {
        double offset = 0;  // To add to its own times.
        double heard = 0;
    };
    struct LinkHistory {
        LinkState state;
        std::vector<SoakEvent> downs, errors;
        std::map<std::string, std::int64_t> errors_before;  // The counts when the last of `errors` began.
    };

    std::string subject_of(const SoakPort& port) const;
    void note_downs(const SoakPort& port, const LinkState& state, double time, bool is_first);
    void note_errors(const SoakPort& port, const LinkState& state, double time);
    void keep(std::vector<SoakEvent>& events, SoakEvent event);
    std::vector<PairTurn> turns_in(const std::vector<Measurement>& results) const;
    void add_turns(const std::vector<PairTurn>& turns);
    bool explains_failure(double from, double to) const;

    Soak soak_;  // Its events are those that are not about one link.
    std::map<std::string, std::string> leaves_;
    std::map<std::string, HostClock> clocks_;
    std::map<SoakPort, LinkHistory> links_;
    std::map<std::string, double> dropped_;  // When each was last heard.
    std::vector<SoakEvent> awaiting_restart_;
    std::vector<double> all_reduce_rates_;
    SlowSpells spells_;
};

}  // namespace assay::suite
