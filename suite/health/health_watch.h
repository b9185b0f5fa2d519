#pragma once

#include "suite/health/amd_gpus.h"
#include "suite/health/kernel_log.h"
#include "suite/health/sources.h"

namespace assay::suite {

// Reads every health source on construction, and again on request.
class HealthWatch {
public:
    HealthWatch(Root root, const Machine& machine);

    // Call it while probes run. It is cheap: it looks at slow PCIe links, and at new lines of the kernel's log.
    void tick();
    // The links, the memory modules and the base clock, from which expected results are computed.
    const Health& at_start() const { return start_; }
    // From the start until now.
    Health read();

private:
    using Events = std::map<std::pair<std::string, bool>, LoggedEvent>;  // By topic, and by `during`.

    std::map<std::string, HealthReading> read_all_sources() const;
    void add_records(const std::vector<std::string>& records, bool during);
    void add_event(Events& events, LogOrigin origin, const std::string& line, bool during) const;

    Root root_;
    Report node_;  // The node and its inventory alone, to tell which part a line names.
    std::map<std::string, HealthReading> before_;
    Health start_;
    KernelLog kernel_log_;
    AmdTemperatures amd_temperatures_;
    Events kernel_events_;
};

}  // namespace assay::suite
