#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/base/fields.h"
#include "suite/config/image_settings.h"

// How booted images exchange their newly generated SSH keys. Only public keys are sent, each with an HMAC keyed
// by the group's secret. The HMAC of the leader's answer covers the member's new key, so an old answer cannot
// be replayed.
namespace assay::suite {

struct JoinRequest {
    std::string host;
    std::string host_key;
    std::vector<std::string> problems;  // Its settings that were not applied.
    ASSAY_FIELDS(host, host_key, problems)
};

// Listens on the leader's address until every other host has joined, or the wait is over. Throws InputError.
std::map<std::string, JoinRequest> gather_members(const Rendezvous& rendezvous, const std::string& leader_key);
// Returns the leader's key. Throws InputError if it refuses, or does not answer within the wait.
std::string join_leader(const Rendezvous& rendezvous, const JoinRequest& join_request);

}  // namespace assay::suite
