#pragma once

#include "report/load/load.h"
#include "report/record/fleet.h"
#include "report/sign/staged_folder.h"
#include "report/verdict/fleet/survey.h"
#include "suite/layer.h"

namespace assay::suite {

// All that a fleet's verdict depends on, besides its reports. A fleet's report keeps it, to be judged again.
struct FleetInputs {
    std::vector<std::string> keys;  // PEM, of the signers of reports.
    std::optional<Order> order;
    std::vector<Baseline> baselines;
    std::vector<RosterEntry> listed;  // The nodes that should have reported, where there is no roster.
    std::vector<RejectedPart> earlier;
    std::optional<Price> price;
    std::vector<Repair> repairs;
    std::vector<std::string> waivers;         // The text of each file.
    std::vector<std::string> waiver_signers;  // Fingerprints.
    ASSAY_FIELDS(keys, order, baselines, listed, earlier, price, repairs, waivers, waiver_signers)
};

struct FleetRequest {
    std::vector<fs::path> rounds;
    FleetInputs inputs;
    std::vector<fs::path> earlier;  // Fleet reports, whose rejected parts join the inputs.
    std::map<std::string, std::string> parties;
    fs::path baselines_out;  // Where to write baselines from the healthy nodes, if anywhere.
    // When a fleet's report is judged again: what it found about files that it could not enclose, by node.
    std::optional<std::map<std::string, std::vector<Finding>>> kept;
};

inline constexpr const char* fleet_inputs_file = "inputs.json";

// Verifies and judges every report of every round. Copies them and the inputs to `out`, and adds each node's
// report to `survey`. Throws InputError.
FleetReport judge_fleet(const FleetRequest& request, StagedFolder* out = nullptr,
                        BaselineSurvey* survey = nullptr);

}  // namespace assay::suite
