#pragma once

#include "suite/cabling/infiniband.h"
#include "suite/cluster/group_tests.h"

namespace assay::suite {

// Throws InputError if the settings' files cannot be used.
void check_cabling_settings(const Settings& settings);

// Puts the cabling into a group's report, and watches the switches' counters until `finish`. A fabric that
// cannot be read is noted there, and stops nothing.
class GroupCabling {
public:
    GroupCabling(const Settings& settings, const GroupRun& run, const std::set<std::string>& hosts);

    // The leaf of each host for which one is known. --switch overrides the cabling.
    std::map<std::string, std::string> leaves() const;
    void finish();

private:
    void name_adapters(const RdmaUse& rails);
    void add_ethernet(const RdmaUse& rails);

    const Settings& settings_;
    GroupRun run_;
    Cabling cabling_;
    std::set<std::string> rails_;  // Those that a campaign tests.
    std::optional<InfinibandSurvey> survey_;
};

}  // namespace assay::suite
