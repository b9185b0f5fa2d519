#pragma once

#include "report/verdict/fleet/outliers.h"

namespace assay::report {

// Which part is in which node.
class Serials {
public:
    void add(const std::string& node, const Report& report);
    // Those that stand in two nodes, and those that an earlier campaign rejected.
    void find(const std::vector<RejectedPart>& earlier, FindingsByNode& findings) const;
    // The part that each of its rejecting findings is about; the node itself, where that is no part with a
    // serial.
    std::vector<RejectedPart> rejected_in(const FleetNode& node) const;

private:
    struct Part {
        std::string kind, serial;
        std::vector<std::string> subjects;
    };
    std::map<std::string, std::vector<Part>> parts_;
};

}  // namespace assay::report
