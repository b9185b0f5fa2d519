#pragma once

#include "suite/cloud/http.h"
#include "suite/cloud/metadata.h"

namespace assay::suite {

// Sends requests to one metadata service, with that provider's headers and retry rules. All requests share one
// deadline.
class Session {
public:
    Session(MetadataService service, const Timeouts& timeouts);

    // `get` returns nothing if the service has no such item. Both methods throw InputError.
    MaybeText get(const std::string& path, std::size_t most_bytes = 1U << 20U);
    std::string require(const std::string& path, const HttpRequest& request = {});

private:
    HttpAnswer send_with_retries(const std::string& path, HttpRequest request);
    HttpAnswer try_once(HttpRequest request);
    bool is_transient(const HttpAnswer& answer) const;

    MetadataService service_;
    Timeouts timeouts_;
    double deadline_;
    std::string token_;
};

}  // namespace assay::suite
