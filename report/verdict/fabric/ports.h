#pragma once

#include <set>

#include "report/record/fabric.h"

namespace assay::report {

// How far below its peers a result must stay to count as slow: three times the spread of `peers`, between 5.5%
// and 30%. The minimum is just over half of the 10% loss that must be detected.
double slow_margin(std::vector<double> peers);

// What the tests so far show about each host's port on each rail. Congestion and a bad partner can only lower a
// rate, so one passing result clears a port. A port is confirmed slow only by slow results with cleared
// partners on an uncongested network.
class Ports {
public:
    static constexpr int tests_to_confirm = 3;

    explicit Ports(const Fabric& fabric);

    const std::vector<FabricRail>& rails() const { return rails_; }
    double best(int host, std::size_t rail) const { return best_[host][rail]; }
    bool is_clear(int host, std::size_t rail) const { return passes(best(host, rail), rail); }
    bool is_clear(int host) const;
    bool passes(double rate, std::size_t rail) const { return rate > 0 && rate >= rails_[rail].pass_mark; }
    bool is_far_below(double rate, std::size_t rail) const;
    bool is_confirmed_slow(int host, std::size_t rail) const;
    // Whether one of its ports is neither cleared nor confirmed slow.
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
