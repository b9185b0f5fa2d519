#pragma once

#include <map>
#include <vector>

#include "report/base/files.h"
#include "suite/layer.h"

namespace assay::suite {

struct ListedNode {
    std::string name;
    std::vector<std::string> macs;
    std::string leaf;
    std::vector<std::string> settings;  // NAME=VALUE, for this node alone.
    // The cells that mean nothing to Assay, such as the rack, by header. Credentials are left out.
    std::map<std::string, std::string> columns;
    std::string bmc;    // As it was written. A node that has a BMC may lack MAC addresses.
    std::string place;  // "nodes.csv:4"
};

// "52:54:00:ab:cd:ef", from any usual spelling.
std::optional<std::string> canonical_mac(std::string_view text);
std::string name_from_mac(const std::string& mac);
// To be booted, a node needs an address. To be judged, its name is enough.
enum class ListUse { booting, judging };
// Throws InputError.
std::vector<ListedNode> read_node_list(const fs::path& file, ListUse use = ListUse::booting);

}  // namespace assay::suite
