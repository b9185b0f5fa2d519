#include "suite/boot/upload.h"

#include <algorithm>

#include "report/base/text.h"
#include "suite/cloud/http.h"

namespace assay::suite {
namespace {

std::vector<std::string> upload_headers(const std::string& address) {
    const std::string query = lower(address.substr(std::min(address.find('?'), address.size())));
    // S3 and Google include the content type in the signature, and a presigned URL is signed without one.
    if (contains(query, "signature=")) return {"Content-Type:"};
    // Azure's blob store requires x-ms-blob-type; other servers ignore it.
    return {"Content-Type: application/x-tar", "x-ms-blob-type: BlockBlob"};
}

// S3, Google and Azure all give the reason in <Code>. The rest of the response is not shown, because it can
// repeat the signature.
std::string error_code_in(const std::string& body) {
    const auto start = body.find("<Code>");
    if (start == std::string::npos) return "";
    const std::string code = body.substr(start + 6, body.find('<', start + 6) - start - 6);
    const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
    return code.size() <= 40 && std::ranges::all_of(code, is_letter) ? " (" + code + ")" : "";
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
    const HttpAnswer answer = send_http({.method = "PUT",
                                         .url = address,
                                         .headers = upload_headers(address),
                                         .body = body,
                                         .seconds = 40 + static_cast<double>(body.size()) / 1e5,
                                         .authorities = fs::exists(authorities_file) ? authorities_file : ""});
    if (answer.ok()) return std::nullopt;
    return answer.describe() + error_code_in(answer.body);
}

}  // namespace assay::suite
