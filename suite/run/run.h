#pragma once

#include "report/sign/folder.h"
#include "suite/run/burn_in.h"
#include "suite/run/supervisor/interrupts.h"

namespace assay::suite {

// Measure as delivered, tune, measure again if that changed anything, restore, judge and price.
Report run_node(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts,
                const RunListener& listener = {});

// The record of a run that is about to start.
Run describe_run(const Settings& settings, const PlannedRun& planned);
// Fills in the assessment, the verdict and the costs. The price is for one node.
void conclude(Report& report, const Settings& settings);

// All the files of a report folder but the signer's key and the envelope.
Files report_files(const Report& report);

// "0.1.0+1a2b3c4d5e6f"
std::string assay_version();

}  // namespace assay::suite
