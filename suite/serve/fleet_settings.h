#pragma once

#include "suite/serve/node_list.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {

// The settings that a collector hands out, with the files that they name.
class FleetSettings {
public:
    // Throws InputError on any mistake: a mistake that reached the nodes would spoil every run. `config` may be
    // empty.
    FleetSettings(const fs::path& config, bool fabric);

    NodeSettings for_node(const ListedNode& node, const std::string& campaign) const;
    std::vector<std::string> for_leader(const std::vector<const ListedNode*>& members,
                                        const std::string& campaign) const;
    // For the rest of the soak, of which `offset` seconds have passed.
    std::vector<std::string> for_soak_leader(const std::vector<const ListedNode*>& members,
                                             const std::string& campaign, double offset,
                                             const std::vector<std::string>& lost_leaders) const;
    bool soaks() const { return soak_seconds_ > 0; }
    bool burns_in() const { return burns_in_; }

private:
    std::vector<std::pair<std::string, std::string>> settings_;
    std::map<std::string, std::string> files_;
    bool fabric_;
    bool burns_in_ = false;
    double soak_seconds_ = 0;
};

}  // namespace assay::suite
