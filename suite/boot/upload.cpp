#include "suite/boot/upload.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

namespace assay {
namespace {

std::size_t discard(char* /*data*/, std::size_t size, std::size_t count, void* /*unused*/) {
    return size * count;
}

}  // namespace

std::string upload_address(const std::string& url, const std::string& file_name) {
    const auto query = std::min(url.find('?'), url.size());
    std::string path = url.substr(0, query);
    if (path.find('/', path.find("://") + 3) == std::string::npos) path += '/';
    if (path.ends_with('/')) path += file_name;
    return path + url.substr(query);
}

std::optional<std::string> upload(const std::string& address, const std::string& body) {
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
    // Azure's blob store requires the last of these; other servers ignore it.
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(
            curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/x-tar"), "Expect:"),
            "x-ms-blob-type: BlockBlob"),
        curl_slist_free_all);
    CURL* curl = handle.get();
    if (curl == nullptr) return "libcurl cannot start";
    // Redirects are not followed: Assay contacts only the address that it was given.
    curl_easy_setopt(curl, CURLOPT_URL, address.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 300L);
    if (const CURLcode result = curl_easy_perform(curl); result != CURLE_OK) return curl_easy_strerror(result);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 != 2) return fmt::format("the server answered with status {}", status);
    return std::nullopt;
}

}  // namespace assay
