#pragma once

#include <deque>
#include <map>

#include "report/record/soak.h"
#include "suite/worker/protocol/soak_trace.h"

namespace assay::suite {

// A host and a rail.
using SoakPort = std::pair<std::string, int>;

// Both ends' records of one turn, with times from the start of the soak.
struct PairTurn {
    SoakTrace a, b;
    bool same_switch = false;
};

// Finds the times at which a soak's traffic was slow or stopped, and the link that was to blame.
//
// A pair is slow while one direction waits for the network, and still carries less than half the usual rate of
// its rail. That says nothing about which end is at fault. But partners change, so a slow link shows as a chain
// of slow pairs that have one port in common, and no healthy turn of that port between them.
class SlowSpells {
public:
    // Call it with each round's turns, in order of time.
    void add_round(const std::vector<PairTurn>& turns);

    struct Context {
        std::map<SoakPort, std::string> links;  // The subject of each.
        std::vector<std::string> rails;
        std::multimap<SoakPort, SoakEvent> downs;  // These explain the pairs that stalled with them.
    };
    std::vector<SoakEvent> events(const Context& context) const;

    double usual_rate(int rail) const;
    double starved_share() const { return seconds_ > 0 ? starved_seconds_ / seconds_ : 0; }

private:
    // A port between two of its healthy turns.
    using Chain = std::pair<SoakPort, int>;
    struct Spell {
        std::array<Chain, 2> ends;
        int turn = 0;  // Counted through all rounds and rails.
        double start = 0, end = 0, speed = 0;
        std::string failure;
    };
    struct PortHistory {
        int chain = 0;
        double last_slow = 0;
    };
    using Spells = std::vector<const Spell*>;

    double usual_rate(int rail, bool same_switch) const;
    void scan(const PairTurn& pair, int turn, double usual);
    void add_spell(const PairTurn& pair, Spell spell);
    Spells unexplained(const Context& context) const;
    void take_rail_events(const Context& context, Spells& spells, std::vector<SoakEvent>& events) const;
    static void take_link_events(const Context& context, Spells& spells, std::vector<SoakEvent>& events);
    static SoakEvent event_of(const Spells& spells, std::string subject);

    std::map<std::pair<int, bool>, std::deque<double>> rates_;  // The latest, by rail and by `same_switch`.
    std::map<SoakPort, PortHistory> ports_;
    std::vector<Spell> spells_;
    std::vector<int> pairs_in_turn_;
    double seconds_ = 0, starved_seconds_ = 0;
};

}  // namespace assay::suite
