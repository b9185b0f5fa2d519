#include "suite/cloud/session.h"

#include <thread>

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/retry.h"
#include "report/base/text.h"

namespace assay::suite {

Session::Session(MetadataService service, const Timeouts& timeouts)
    : service_(std::move(service)), timeouts_(timeouts), deadline_(now() + timeouts.total) {}

HttpAnswer Session::try_once(HttpRequest request) {
    request.seconds = timeouts_.request;
    if (service_.provider == "gcp") request.headers.emplace_back("Metadata-Flavor: Google");
    if (service_.provider == "azure") request.headers.emplace_back("Metadata: true");
    if (service_.provider != "aws") return send_http(request);

    if (token_.empty()) {
        HttpAnswer granted = send_http({.method = "PUT",
                                        .url = service_.url + "/latest/api/token",
                                        .headers = {"X-aws-ec2-metadata-token-ttl-seconds: 600"},
                                        .seconds = timeouts_.request});
        token_ = granted.ok() ? trim(granted.body) : "";
        // A 404 for the token must not be mistaken for a missing metadata item.
        if (granted.status == 404 || printable(token_) != token_)
            throw InputError("metadata: the service grants no IMDSv2 token. Check its address.");
        if (!granted.ok()) return granted;
    }
    request.headers.push_back("X-aws-ec2-metadata-token: " + token_);
    HttpAnswer answer = send_http(request);
    if (answer.status == 401) token_.clear();  // It has expired.
    return answer;
}

bool Session::is_transient(const HttpAnswer& answer) const {
    if (answer.too_large) return false;
    if (answer.status == 401) return service_.provider == "aws";
    // Azure returns these while it sets a VM up, and while it updates the service.
    if (answer.status == 404 || answer.status == 410) return service_.provider.starts_with("azure");
    return answer.status == 0 || answer.status == 408 || answer.status == 429 || answer.status >= 500;
}

HttpAnswer Session::send_with_retries(const std::string& path, HttpRequest request) {
    request.url = service_.url + path;
    HttpAnswer answer;
    const Pauses doubling = backoff({.first = timeouts_.first_pause, .longest = 8, .timeout = timeouts_.total});
    const auto pauses = [&]() -> std::optional<double> {
        // Azure allows five requests a second.
        const double wait = std::max(
            {doubling().value_or(timeouts_.total), answer.retry_after, answer.status == 429 ? 1.0 : 0.0});
        return now() + wait > deadline_ ? std::nullopt : std::optional(wait);
    };
    retry(pauses, [&] {
        answer = try_once(request);
        return !is_transient(answer);
    });
    return answer;
}

MaybeText Session::get(const std::string& path, std::size_t most_bytes) {
    HttpAnswer answer = send_with_retries(path, {.most_bytes = most_bytes});
    if (answer.ok()) return std::move(answer.body);
    if (answer.status == 404 && !is_transient(answer)) return std::nullopt;
    if (answer.too_large)
        throw InputError("metadata: {} is larger than the provider allows. Shorten it.", path);
    throw InputError("metadata: cannot read {}: {}. Check that the instance's metadata service is on.", path,
                     answer.describe());
}

std::string Session::require(const std::string& path, const HttpRequest& request) {
    HttpAnswer answer = send_with_retries(path, request);
    if (answer.ok()) return std::move(answer.body);
    throw InputError("metadata: {} {} failed: {}. Check that the instance's metadata service is on.",
                     request.method, path, answer.describe());
}

}  // namespace assay::suite
