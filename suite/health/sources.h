#pragma once

#include <map>

#include "report/record/health.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

// Each reads one source of health once, and judges nothing. Any of them may hang on a dead device.
namespace assay::suite {

struct HealthReading {
    ReadStatus state = ReadStatus::absent;
    MaybeText reason;
    std::map<std::pair<std::string, std::string>, std::int64_t> values;  // By name and subject.
    std::vector<std::pair<LogOrigin, std::string>> lines;

    void note(const std::string& name, const std::string& subject, const std::optional<std::int64_t>& value);
    // One part that cannot be read makes the whole source unread; what was read is kept.
    void fail(const std::string& why);
};

HealthReading read_device_presence(const Root& root, const Machine& machine);
HealthReading read_aer(const Root& root, const Machine& machine);
HealthReading read_edac(const Root& root, const Machine& machine);
HealthReading read_machine_checks(const Root& root, const Machine& machine);
HealthReading read_throttling(const Root& root, const Machine& machine);
HealthReading read_nvme_health(const Root& root, const Machine& machine);
HealthReading read_rdma_health(const Root& root, const Machine& machine);
HealthReading read_bmc(const Root& root, const Machine& machine);

std::vector<PcieHop> read_hops(const Root& root, const Inventory& inventory);
// Raises its speed and width to what the link has now, if that is more.
void sample_hop(const Root& root, PcieHop& hop);

// Fills in the modules, the channels and the base clock.
HealthSource read_memory_map(const Root& root, const Machine& machine, Health& health);

inline bool is_metal(const Machine& machine) { return machine.node.platform.kind == PlatformKind::bare_metal; }

}  // namespace assay::suite
