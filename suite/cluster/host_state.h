#pragma once

#include "report/record/report.h"
#include "suite/health/kernel_log.h"
#include "suite/run/supervisor/host_messages.h"
#include "suite/worker/protocol/job.h"
#include "tuning/journal/tuner.h"

namespace assay::suite {

// The host's side of each request.
HostState respond(const PingRequest& request);
HostState respond(const ApplyRequest& request);
HostState respond(const RestoreRequest& request);
HostState respond(const InspectRequest& request);

// Adds what went wrong between the two inspections. The state of a host that did not answer is empty, and
// `trouble` may say why.
void add_health_between(const HostState& opening, const HostState& closing, Report& report,
                        const std::string& trouble = {});

}  // namespace assay::suite
