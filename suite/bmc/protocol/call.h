#pragma once

#include "report/base/process.h"
#include "suite/bmc/protocol/logins.h"
#include "suite/bmc/protocol/messages.h"

namespace assay::suite {

// One request, carried out by an assay-bmc of its own, so that a BMC that hangs it or crashes it costs nothing
// else. Throws InputError if that program is not installed.
class BmcCall {
public:
    BmcCall(const BmcRequest& request, const BmcLogin& login);

    BmcTask task() const { return task_; }
    void watch(std::vector<pollfd>& descriptors) const { process_.watch(descriptors); }
    // Nothing while it is still running. Does not block.
    std::optional<BmcResponse> response();

private:
    BmcTask task_;
    double deadline_;
    TempFolder folder_;
    Process process_;
};

}  // namespace assay::suite
