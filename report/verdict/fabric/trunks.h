#pragma once

#include "report/verdict/fabric/trials.h"

namespace assay::report {

// What the rounds between switches show about the links that join them. An oversubscribed fabric slows all
// switches alike, so a link is slow only if it also carries less than those of the others.
//
// A switch hashes each flow to one uplink. Flows collide at random, so single pairs are slow on healthy links,
// and most pairs can be fast beside a bad one. Only the total is meaningful, and it varies from round to round
// too. The spread of the pairs shows by how much, and a switch is tested again until chance cannot explain its
// total.
class Trunks {
public:
    Trunks(const Fabric& fabric, const Ports& ports);

    // The pairs of switches to test next. Empty once every slow result is explained.
    const std::vector<LeafPair>& to_retest() const { return to_retest_; }
    // Both confirmed faults and undecided ones that would need more rounds.
    const std::vector<FabricFault>& faults() const { return faults_; }

private:
    void judge_leaves(const RailTrials& trials, const std::string& suffix);
    void judge_paths(const RailTrials& trials, const std::string& suffix);
    void retest(const LeafPair& leaves);

    std::vector<LeafPair> to_retest_;
    std::set<std::string> in_retest_;
    std::vector<FabricFault> faults_;
};

}  // namespace assay::report
