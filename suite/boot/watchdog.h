#pragma once

#include <thread>

#include "report/base/files.h"
#include "suite/layer.h"

namespace assay::suite {

// While this object exists, a machine that locks up or panics reboots.
class Watchdog {
public:
    Watchdog();
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    // For the console: which watchdog is armed, or why none is.
    const std::string& message() const { return message_; }

    // Whether a watchdog says that it caused this boot. Many cannot tell.
    static bool caused_this_boot();

private:
    Descriptor device_;
    std::string message_;
    std::jthread feeder_;
};

}  // namespace assay::suite
