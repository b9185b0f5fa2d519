#include "report/compare/measured_power.h"

#include <set>

#include "report/base/json.h"
#include "report/record/bmc_power.h"
#include "report/record/fleet.h"
#include "report/sign/folder.h"
#include "report/verdict/node/rules.h"

namespace assay::report {

std::optional<double> measured_fleet_watts(const fs::path& folder, std::vector<std::string>& notes) {
    if (!is_fleet_report(try_read_file(folder / report_file).value_or(""))) return std::nullopt;
    const Verification verification = verify_folder(folder, {});
    if (verification.result == Trust::broken)
        throw InputError("{}/{}. Restore it from a copy.", folder.string(), verification.problems.front());
    const auto fleet = from_json<FleetReport>(verification.files.at(report_file), folder);
    // Nodes without GPUs are left out of a fleet of GPU nodes, such as its login nodes.
    const bool has_gpus = std::ranges::any_of(fleet.nodes, [](const FleetNode& node) { return node.gpus > 0; });
    double watts = 0;
    std::size_t nodes = 0;
    int units = 0;
    std::set<std::string> stages, kinds;
    for (const FleetNode& node : fleet.nodes) {
        const StagePower* stage = node.bmc ? heaviest_stage(*node.bmc) : nullptr;
        // A node that was rejected or did not finish may not have been under full load.
        if (stage == nullptr || !node.run_id || node.result == Result::reject || (has_gpus && node.gpus == 0))
            continue;
        watts += stage->mean_watts;
        units += std::max(node.gpus, 1);
        ++nodes;
        stages.insert(stage->stage);
        kinds.insert(node.kind.value_or(""));
    }
    if (nodes == 0)
        throw InputError(
            "{}: holds no BMC's power readings of a healthy node. Give --power, and leave --report out.",
            folder.string());
    notes.push_back(
        fmt::format("{}: by the BMCs of {}, a whole node drew {:.0f} W during {}. {} --power adds what is "
                    "outside the nodes.",
                    folder.string(), counted(nodes, "node"), watts / static_cast<double>(nodes),
                    some_of({stages.begin(), stages.end()}),
                    has_gpus ? fmt::format("That is {:.0f} W for each GPU.", watts / units)
                             : "They have no GPUs, so --gpus counts nodes."));
    if (kinds.size() > 1) notes.emplace_back("That is the mean of nodes of several kinds.");
    if (stages != std::set<std::string>{"burn-in"})
        notes.emplace_back(
            "Outside a burn-in, the readings may have missed the heaviest load, which favours owning.");
    return watts / units;
}

}  // namespace assay::report
