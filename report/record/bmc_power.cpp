#include "report/record/bmc_power.h"

#include <algorithm>

namespace assay::report {

void add_power_sample(NodeBmc& bmc, const std::string& label, double watts) {
    constexpr std::size_t most_stages = 500;
    auto stage = std::ranges::find(bmc.power, power_stage_of(label), &StagePower::stage);
    if (stage == bmc.power.end() && bmc.power.size() >= most_stages) return;
    if (stage == bmc.power.end()) stage = bmc.power.insert(stage, StagePower{power_stage_of(label)});
    ++stage->samples;
    stage->mean_watts += (watts - stage->mean_watts) / stage->samples;
}

const StagePower* heaviest_stage(const NodeBmc& bmc) {
    // A burn-in is the sustained load, and the short probes around it have too few readings to compete.
    const auto stage = std::ranges::max_element(
        bmc.power, {}, [](const StagePower& one) { return std::pair(one.stage == "burn-in", one.mean_watts); });
    return stage == bmc.power.end() ? nullptr : &*stage;
}

}  // namespace assay::report
