#pragma once

#include "suite/serve/gather.h"

// The folder of a fleet's report. These throw InputError.
namespace assay::suite {

// `folder` holds what `judge_fleet` copied there. Adds each ticket's pack to `fleet`.
void write_fleet_report(FleetReport& fleet, StagedFolder& folder, const Key& key);

struct RejudgedFleet {
    FleetReport report;
    MaybeText tampering;  // Why its signature is not valid. It is then as it was written, but never an accept.
};
// From the reports and the inputs that it encloses, with today's rules and today's date. The order and the
// baselines of `options` take the place of those that it was made with.
RejudgedFleet judge_fleet_again(const fs::path& folder, const LoadOptions& options);

}  // namespace assay::suite
