#pragma once

#include <functional>

#include "report/trust/attestation.h"
#include "suite/layer.h"

namespace httplib {
class Server;
}

namespace assay::suite {

// The boot parameters of the node that has one of these MAC addresses; nothing if no such node should boot the
// image.
using ParametersFor = std::function<MaybeText(const std::vector<std::string>& macs)>;

// GET /settings, for images under Secure Boot; and POST /tpm/challenge and /tpm/answer.
void add_trust_routes(httplib::Server& server, const Key& key, ParametersFor parameters_for);

// The line of dnsmasq's configuration that tells those images where to ask.
std::string collector_dhcp_option(const std::string& url);

}  // namespace assay::suite
