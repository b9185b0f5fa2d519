#pragma once

#include "suite/cli/fleet.h"
#include "suite/serve/node_list.h"

namespace assay::suite {

// What makes a campaign of `assay serve` a later round. These throw InputError.
struct RetestFlags {
    std::vector<std::string> rounds;
    std::string also;
    RepairFlags repair;

    void add_to(CLI::App& command);
    // The key that the first round's collector made, if this is a retest and it is there. Otherwise empty.
    std::string first_key() const;
    // Judges the earlier rounds, and leaves in `nodes` those that must be tested again. Returns their
    // campaigns.
    std::vector<std::string> choose(std::vector<ListedNode>& nodes, const fs::path& out,
                                    const std::function<Key()>& key, bool fabric) const;
    // For the earlier rounds, and then `out` if it is given.
    FleetRequest request(const Key& key, const fs::path& out = {}) const;
};

}  // namespace assay::suite
