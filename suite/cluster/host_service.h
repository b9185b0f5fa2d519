#pragma once

#include "report/base/error.h"
#include "suite/run/supervisor/host_messages.h"

namespace assay::suite {

// Carries out the leader's request on this host, and answers on standard output.
ExitCode serve_host_request(const HostRequest& request);

}  // namespace assay::suite
