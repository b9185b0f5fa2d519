#pragma once

#include "report/verdict/cabling/graph.h"

namespace assay::report {

// One end of a planned cable, as far as the fabric has it.
struct PlannedEnd {
    CableEnd written;    // In the fabric's own spelling, if the device was found.
    std::string device;  // As `PlanNames::device_at` gives it. Empty if it was not found.
    const FabricSwitch* at_switch = nullptr;
    std::optional<std::string> host;
    const FabricLink* link = nullptr;  // What is plugged into that port.
};

// Finds the devices and ports that a plan names. People shorten names, and change their case.
class PlanNames {
public:
    explicit PlanNames(const CablingGraph& graph);

    PlannedEnd find(const std::string& name, const std::string& port) const;
    // The same for all the adapters of one host.
    std::string device_at(const CableEnd& end) const;

private:
    void add_name(const std::string& name, const std::string& guid);
    void add_host_ports(const HostLink& one, bool is_only_link);

    const CablingGraph& graph_;
    std::map<std::string, std::string> guids_;  // Empty for a name that several devices have.
    std::map<std::pair<std::string, std::string>, const FabricLink*> ports_;  // By device and port.
};

}  // namespace assay::report
