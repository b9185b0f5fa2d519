#pragma once

#include "report/verdict/fleet/outliers.h"

namespace assay::report {

// Which part is in which node.
class Serials {
public:
    void add(const std::string& node, const Report& report);
    // Finds parts that appear in several nodes, and parts that an earlier campaign rejected.
    void find(const std::vector<RejectedPart>& earlier, FindingsByNode& findings) const;
    // The parts that the node's rejecting findings are about. A finding that is not about a part with a serial
    // counts against the node itself.
    std::vector<RejectedPart> rejected_in(const FleetNode& node) const;

private:
    struct Part {
        std::string kind, serial;
        std::vector<std::string> subjects;
    };
    std::map<std::string, std::vector<Part>> parts_;
};

}  // namespace assay::report
