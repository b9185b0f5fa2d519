#pragma once

#include "report/record/fleet.h"
#include "report/sign/key.h"
#include "suite/layer.h"

// The folder `bmc` of a campaign, with one signed record for each node that has a BMC.
namespace assay::suite {

// Nothing unless the record is there, and one of `keys` signed it for this node and campaign. With no keys, any
// signer will do.
std::optional<BmcRecord> load_bmc_record(const fs::path& folder, const std::string& campaign,
                                         const std::string& node, const std::vector<Key>& keys);
void save_bmc_record(const fs::path& folder, const BmcRecord& record, const Key& key);
bool is_bmc_record(const fs::path& path);

// Adds the records of this campaign's nodes to `records`, over those of earlier rounds. One that cannot be
// trusted is replaced by a problem that says so. Returns the files that were read, relative to `folder`.
std::vector<fs::path> read_bmc_records(const fs::path& folder, const Roster& roster,
                                       const std::vector<Key>& keys, std::map<std::string, BmcRecord>& records);

}  // namespace assay::suite
