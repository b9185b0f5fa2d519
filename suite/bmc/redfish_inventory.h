#pragma once

#include <set>

#include "suite/bmc/redfish_client.h"

namespace assay::suite {

// Only reads. Throws BmcError if the host's system cannot be found, and BmcLost.
class RedfishReader {
public:
    // `wanted` is the system's path, if the user named one.
    RedfishReader(RedfishClient& client, const std::string& wanted, BmcInventory& inventory);

    const Json& system() const { return system_; }
    void read_reset_types();
    void read_macs();
    void read_firmware();
    void read_bios_settings();
    void read_logs();
    void read_sensors();
    // Returns the resource that states the whole node's power, or nothing.
    std::string find_power();

private:
    using Visit = std::function<void(const Json&)>;
    void visit(const std::string& link, const Visit& action);
    void visit_members(const std::string& link, const Visit& action);
    void note_health(const Json& resource);
    std::string service_link(const char* name);
    void read_log(const Json& service);
    void add_sensor(const Json& sensor, const char* reading, std::string unit);
    void read_summaries(const Json& chassis);
    void read_leak_detectors(const Json& chassis);
    std::string power_source_of(const Json& chassis);

    RedfishClient& client_;
    BmcInventory& inventory_;
    Json system_, root_;
    std::vector<Json> systems_;
    std::size_t hosts_ = 0;
    std::set<std::string> noted_;
};

// From a Power, an EnvironmentMetrics or a Sensor resource. BMCs that cannot measure it say 0.
std::optional<double> watts_in(const Json& resource);

}  // namespace assay::suite
