#pragma once

#include <set>

#include "report/verdict/fleet/outliers.h"

namespace assay::report {

// Finds the RoCE ports whose flow control differs from that of identical nodes, and the transceivers that
// receive far less light than others of their model.
class PortDrift {
public:
    // Takes the place of an earlier report of that node.
    void add(const std::string& kind, const std::string& node, const Report& report);
    void find(FindingsByNode& findings) const;

private:
    struct Port {
        std::string node, subject;
    };
    struct Light {
        Port port;
        std::string optics;
        double dbm = 0;  // Of the weakest lane in use.
    };
    void forget(const std::string& node);
    void find_flow_control(FindingsByNode& findings) const;
    void find_weak_light(FindingsByNode& findings) const;

    std::set<std::string> nodes_;
    // By kind of node and setting, then by value.
    std::map<std::pair<std::string, std::string>, std::map<std::string, std::vector<Port>>> settings_;
    std::map<std::string, std::vector<Light>> light_;  // By part number.
};

}  // namespace assay::report
