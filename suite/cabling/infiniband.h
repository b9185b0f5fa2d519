#pragma once

#include <set>

#include "report/record/cabling.h"
#include "report/record/machine.h"
#include "suite/layer.h"

namespace assay::suite {

bool has_infiniband_rail(const Inventory& inventory);

// Reads the InfiniBand subnets that this machine is on, through ibnetdiscover and ibqueryerrors. Both only send
// queries. What cannot be read is noted in the fabric, which must outlive this object.
class InfinibandSurvey {
public:
    // Adds the devices and links.
    InfinibandSurvey(const Inventory& inventory, Cabling& cabling);

    bool found_fabric() const { return !subnets_.empty(); }
    // Call it twice, to see which of the switches' counters grow.
    void read_errors();

private:
    using PortFlags = std::vector<std::string>;  // Choose the local port. Empty for the tools' own choice.
    struct ErrorReading {
        std::map<std::pair<std::string, std::string>, std::int64_t> counts;  // By subject and counter.
        std::set<std::string> unread;  // The GUIDs of the switches that did not answer.
    };

    void discover(const PortFlags& port, const std::string& name);
    bool add_errors(const PortFlags& port, ErrorReading& reading);

    Cabling& cabling_;
    std::vector<PortFlags> subnets_;
    std::optional<ErrorReading> first_;
    double first_at_ = 0;
};

}  // namespace assay::suite
