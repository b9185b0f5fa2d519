#include "suite/cloud/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

namespace assay::suite {
namespace {

struct Receiver {
    HttpAnswer& answer;
    std::size_t most_bytes;

    static std::size_t take(const char* data, std::size_t size, std::size_t count, void* self) {
        const Receiver& receiver = *static_cast<Receiver*>(self);
        receiver.answer.too_large = receiver.answer.body.size() + size * count > receiver.most_bytes;
        if (receiver.answer.too_large) return 0;
        receiver.answer.body.append(data, size * count);
        return size * count;
    }
};

}  // namespace

std::string HttpAnswer::describe() const {
    if (too_large) return "the answer is too large";
    return status == 0 ? failure : fmt::format("the server answered with status {}", status);
}

HttpAnswer send_http(const HttpRequest& request) {
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
    CURL* curl = handle.get();
    if (curl == nullptr) return {.failure = "libcurl cannot start"};
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
    for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());

    HttpAnswer answer;
    Receiver receiver{answer, request.most_bytes};
    curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);  // A presigned address is signed as it is spelt.
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    if (request.method != "GET") {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    }
    if (!request.authorities.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, request.authorities.c_str());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receiver::take);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.seconds * 1000));
    if (const CURLcode result = curl_easy_perform(curl); result != CURLE_OK) {
        answer.failure = curl_easy_strerror(result);
        return answer;
    }
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    answer.retry_after = static_cast<double>(retry_after);
    return answer;
}

}  // namespace assay::suite
