#pragma once

#include <map>

#include "report/verdict/fabric/ports.h"

namespace assay::report {

using LeafPair = std::pair<std::string, std::string>;

// The pair tests between two leaf switches, on one rail in one round.
struct LeafTrial {
    LeafPair leaves;
    double pairs = 0;
    std::vector<double> rates;  // Of the pairs whose ports are healthy.
    double rate = 0;            // Their mean.
    double score = 0;           // Its traffic, as a fraction of what healthy switches carry at that load.
    bool slow = false;

    // A pair with a slow port counts as an average one: it may have taken its share in the other direction.
    double total() const { return rate * pairs; }
    const std::string& partner_of(const std::string& leaf) const {
        return leaf == leaves.first ? leaves.second : leaves.first;
    }
};
using LeafTrials = std::vector<const LeafTrial*>;

// The trials of one rail, each scored against the others.
class RailTrials {
public:
    struct Leaf {
        LeafTrials trials;
        double most_pairs = 0, best_rate = 0, best_total = 0;
        bool passed = false;

        // Whether enough of its hosts took part to fill its links.
        bool is_filled_by(const LeafTrial& trial) const;
    };

    RailTrials(const Fabric& fabric, const Ports& ports, std::size_t rail);
    RailTrials(const RailTrials&) = delete;  // The leaves point to the trials.
    RailTrials& operator=(const RailTrials&) = delete;

    const std::vector<LeafTrial>& all() const { return trials_; }
    const std::map<std::string, Leaf>& leaves() const { return leaves_; }
    bool passed(const std::string& leaf) const { return leaves_.at(leaf).passed; }
    double typical_rate() const { return centre_ * typical_rate_; }
    double typical_total() const { return centre_ * typical_total_; }
    // Whether the uplinks limit nearly every pair. Collisions alone let many reach a port's rate.
    bool is_oversubscribed() const { return oversubscribed_; }

    // Whether their mean score is under the mark, and this many standard errors under that of healthy switches.
    bool fall_short(const LeafTrials& trials, double errors) const;
    // Whether they are significantly slower than the trials of switches that passed. Scores cannot show that,
    // because a switch with unusually many hosts may only have reached a limit that all switches have.
    bool prove_slow(const LeafTrials& trials) const;

private:
    // A summary of the trials between healthy switches that had the same number of pairs.
    struct Control {
        double pairs = 0, rate = 0;
        double spread = 0;  // Of one trial, as a share of the rate.
        double error = 0;   // Of the rate, likewise.
    };

    void gather(const Fabric& fabric, const Ports& ports, std::size_t rail);
    void find_typical();
    void score();
    void find_centre();
    void clear_leaves();
    double error_of(const LeafTrial& trial) const;
    std::vector<Control> controls_for(const LeafTrials& suspects) const;
    double least_rate(const Control& control, double pairs) const;

    FabricRail rail_;
    std::vector<LeafTrial> trials_;
    std::map<std::string, Leaf> leaves_;
    // Medians over the switches of their best trials.
    double typical_pairs_ = 0, typical_rate_ = 0, typical_total_ = 0;
    double centre_ = 1;  // A healthy switch's usual trial, as a share of its best.
    double centre_error_ = 0;
    double pair_spread_ = 0;  // The standard deviation of the pairs of a trial, as a share of the typical rate.
    double mark_ = 0;         // The lowest score that is not slow.
    bool oversubscribed_ = false;
};

}  // namespace assay::report
