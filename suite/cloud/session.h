#pragma once

#include "suite/cloud/http.h"
#include "suite/cloud/metadata.h"

namespace assay::suite {

// Requests to one metadata service, by that provider's rules and under one deadline.
class Session {
public:
    Session(MetadataService service, const Timeouts& timeouts);

    // Nothing if the service has no such item. These throw InputError.
    MaybeText get(const std::string& path, std::size_t most_bytes = 1U << 20U);
    std::string require(const std::string& path, const HttpRequest& request = {});

private:
    HttpAnswer persist(const std::string& path, HttpRequest request);
    HttpAnswer try_once(HttpRequest request);
    bool may_pass(const HttpAnswer& answer) const;

    MetadataService service_;
    Timeouts timeouts_;
    double deadline_;
    std::string token_;
};

}  // namespace assay::suite
