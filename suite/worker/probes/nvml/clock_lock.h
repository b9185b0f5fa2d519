#pragma once

#include <filesystem>
#include <functional>

#include "suite/worker/probes/nvml/library.h"

namespace assay::suite {

// NVML can lock a GPU's clock, but cannot report whether it is locked. So this class watches the clock: an idle
// GPU drops to its lowest frequency if it is unlocked, and keeps its frequency if it is locked.
class ClockLock {
public:
    explicit ClockLock(nvmlDevice_t device);

    // "off", or the megahertz at which it stays.
    std::optional<std::string> read() const;
    nvmlReturn_t engage(unsigned megahertz) const;
    nvmlReturn_t release() const;

private:
    // Polls the clock until `wanted` accepts it or `seconds` have passed, and returns the last reading.
    std::optional<unsigned> await(double seconds, const std::function<bool(unsigned)>& wanted) const;

    nvmlDevice_t device_;
    // Marker files next to the journal. `engaged_` exists while a lock set by Assay may be active. `released_`
    // exists just after such a lock was removed.
    std::filesystem::path engaged_, released_;
};

}  // namespace assay::suite
