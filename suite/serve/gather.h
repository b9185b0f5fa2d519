#pragma once

#include "report/load/load.h"
#include "report/record/fleet.h"
#include "report/verdict/fleet/survey.h"
#include "suite/layer.h"

namespace assay::suite {

struct FleetRequest {
    fs::path folder;
    LoadOptions load;
    std::vector<std::string> listed;  // The nodes that should have reported, where there is no roster.
    std::vector<fs::path> earlier;    // Fleet reports.
    std::optional<Price> price;
    fs::path baselines_out;  // Where to write baselines from the healthy nodes, if anywhere.
};

// Verifies and judges every report under a folder, and adds each node's report to `survey`. Throws InputError.
FleetReport judge_fleet(const FleetRequest& request, BaselineSurvey* survey = nullptr);
void write_fleet_report(const FleetReport& fleet, const fs::path& folder, const Key& key);

}  // namespace assay::suite
