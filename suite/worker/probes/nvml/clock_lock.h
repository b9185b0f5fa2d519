#pragma once

#include <filesystem>
#include <functional>

#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {

// NVML can lock a GPU's clock, and has no call that tells whether it is locked. So the clock itself is watched:
// an idle GPU that is free falls to its lowest speed, and a locked one stays where it is.
class ClockLock {
public:
    explicit ClockLock(nvmlDevice_t device);

    // "off", or the megahertz at which it stays.
    std::optional<std::string> read() const;
    nvmlReturn_t engage(unsigned megahertz) const;
    nvmlReturn_t release() const;

private:
    // The clock once it is `wanted`, or else after that long.
    std::optional<unsigned> await(double seconds, const std::function<bool(unsigned)>& wanted) const;

    nvmlDevice_t device_;
    // Beside the journal. While the first exists, a lock of ours may be in force; the second, it has just gone.
    std::filesystem::path engaged_, released_;
};

}  // namespace assay::suite
