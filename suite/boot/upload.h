#pragma once

#include "report/base/files.h"
#include "suite/layer.h"

namespace assay::suite {

// An optional file beside the settings: the certificate authorities of a private server, in PEM.
inline constexpr const char* authorities_file = "assay.ca";

// A `url` that ends in a slash names a folder, and gets the file's name added. Any other is used as it is,
// which is what a presigned address needs.
std::string upload_address(const std::string& url, const std::string& file_name);

// One HTTP PUT. Returns why it failed. The message never quotes the URL, which may hold a secret.
std::optional<std::string> upload(const std::string& address, const std::string& body);

}  // namespace assay::suite
