#pragma once

#include "suite/layer.h"
#include "tuning/host/nvml.h"

namespace assay::suite {

// Holds the GPUs open while it lives, so that the driver keeps their counters, and counts their Xids.
class XidWatch {
public:
    XidWatch(const std::vector<std::string>& uuids, double timeout);

    // The Xids so far, for each GPU.
    const std::vector<GpuCheck>& read();
    void add_to(std::vector<GpuCheck>& checks);

private:
    std::optional<NvmlSession> session_;
    double timeout_;
    std::vector<GpuCheck> seen_;
};

}  // namespace assay::suite
