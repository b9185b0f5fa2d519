#pragma once

#include <set>

#include "report/record/fabric.h"

namespace assay::report {

// How far below its like a figure must stay to count as slow: over half of the 10% that must be found, and
// three times the spread of `alike`, up to 30%.
double slow_margin(std::vector<double> alike);

// What the tests so far say of each host's port on each rail. Congestion and a bad partner only ever lower a
// rate, so one good figure clears a port, and only slow ones with cleared partners on a calm network convict
// it.
class Ports {
public:
    static constexpr int tests_to_convict = 3;

    explicit Ports(const Fabric& fabric);

    const std::vector<FabricRail>& rails() const { return rails_; }
    double best(int host, std::size_t rail) const { return best_[host][rail]; }
    bool is_clear(int host, std::size_t rail) const { return passes(best(host, rail), rail); }
    bool is_clear(int host) const;
    bool passes(double rate, std::size_t rail) const { return rate > 0 && rate >= rails_[rail].pass_mark; }
    bool is_far_below(double rate, std::size_t rail) const;
    bool is_convicted(int host, std::size_t rail) const;
    // Whether one of its ports is neither.
    bool is_suspect(int host) const;
    // Whether pairs of cleared hosts were slow in that round.
    bool was_congested(int round) const { return congested_[round]; }

private:
    void set_marks(const Fabric& fabric);
    void find_congestion(const Fabric& fabric);
    void gather_evidence(const Fabric& fabric);

    struct Evidence {
        std::vector<double> rates;
        std::set<int> partners;
    };
    std::vector<FabricRail> rails_;
    std::vector<std::vector<double>> best_;
    std::vector<std::vector<Evidence>> against_;
    std::vector<bool> congested_;
};

bool share_a_leaf(const Fabric& fabric, int a, int b);

}  // namespace assay::report
