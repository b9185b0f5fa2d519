#include "suite/health/xid_watch.h"

namespace assay::suite {

XidWatch::XidWatch(const std::vector<std::string>& uuids, double timeout) : timeout_(timeout) {
    if (!uuids.empty()) session_.emplace("hold", uuids);
    read();
}

const std::vector<GpuCheck>& XidWatch::read() {
    if (auto checks = session_ ? session_->ask<GpuCheck>(timeout_) : std::nullopt) {
        seen_ = std::move(*checks);
    } else {
        for (GpuCheck& check : seen_) check.xids_watched = false;
    }
    return seen_;
}

void XidWatch::add_to(std::vector<GpuCheck>& checks) {
    for (const GpuCheck& seen : read()) {
        const auto check = std::ranges::find(checks, seen.gpu, &GpuCheck::gpu);
        if (check == checks.end()) continue;
        check->xids = seen.xids;
        check->xids_watched = seen.xids_watched;
    }
}

}  // namespace assay::suite
