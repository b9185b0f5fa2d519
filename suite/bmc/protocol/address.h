#pragma once

#include <string>

#include "report/base/fields.h"
#include "suite/layer.h"

namespace assay::suite {

struct BmcAddress {
    std::string scheme = "https";  // Or http, or ipmi.
    std::string host;              // An IPv6 address is in brackets.
    int port = 0;                  // 0 for the scheme's own.
    std::string system;            // Its Redfish path, if the user named one.
    ASSAY_FIELDS(scheme, host, port, system)

    bool is_ipmi() const { return scheme == "ipmi"; }
    // "10.0.0.5", or "10.0.0.5:8443"
    std::string authority() const;
    std::string origin() const { return scheme + "://" + authority(); }
    std::string text() const { return origin() + system; }
};

// Throws InputError, which never quotes a login that the text holds.
BmcAddress parse_bmc_address(const std::string& text);

}  // namespace assay::suite
