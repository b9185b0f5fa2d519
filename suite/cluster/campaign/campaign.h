#pragma once

#include <deque>
#include <map>

#include "report/verdict/fabric/faults.h"
#include "suite/cluster/campaign/pairings.h"

namespace assay::suite {

enum class Pairing { rounds, all_pairs };
constexpr auto names(Pairing) { return std::array{"rounds", "all-pairs"}; }

// Chooses which hosts to test against each other, round by round, and names what is at fault. It measures
// nothing.
class Campaign {
public:
    Campaign(std::vector<FabricHost> hosts, const std::vector<std::string>& rails, Pairing pairing);

    // Disjoint pairs of indices into `hosts`, to run at the same time on all rails. None once it is over.
    Pairs next_round();
    // A result of the round that was last given.
    void record(PairTest test);
    // The host takes no further part.
    void drop(int host);
    Fabric conclude() const;

private:
    struct Planned {
        RoundKind kind;
        Pairs pairs;
    };
    void plan_survey(Pairing pairing);
    Pairs between_leaves(const std::vector<LeafPair>& leaves) const;
    Planned follow_up();
    Pairs retests(const Ports& ports);
    int good_partner(const Ports& ports, int host, const std::vector<bool>& busy) const;
    Pairs pair_slow_hosts(const Ports& ports);
    Pairs slowest_path(const Ports& ports) const;

    Fabric fabric_;
    std::map<std::string, std::vector<int>> leaves_;
    std::deque<Planned> planned_;
    std::vector<bool> gone_;
    std::vector<std::vector<int>> retested_with_;
    std::size_t most_rounds_ = 0;
    int crossings_ = 0;  // How many pairs of a retest may share the links between switches.
    bool slow_hosts_paired_ = false;
};

}  // namespace assay::suite
