#pragma once

#include <string>
#include <vector>

#include "suite/layer.h"

namespace assay::suite {

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    std::vector<std::string> headers;  // "Name: value"; or "Name:", to leave one out.
    std::string body;
    double seconds = 10;
    std::size_t most_bytes = 1U << 20U;
    std::string authorities;  // A PEM file to trust in place of the system's.
};

struct HttpAnswer {
    long status = 0;  // 0 if there was no complete response.
    std::string body;
    std::string failure;  // Why there was no response. It never quotes the URL.
    bool too_large = false;
    double retry_after = 0;

    bool ok() const { return status / 100 == 2; }
    // "the server answered with status 404"
    std::string describe() const;
};

// Connects directly to the URL. It uses no proxy and follows no redirect.
HttpAnswer send_http(const HttpRequest& request);

}  // namespace assay::suite
