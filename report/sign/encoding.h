#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace assay::report {

std::string sha256(std::string_view bytes);
std::string hex(std::string_view bytes);
std::string base64(std::string_view bytes);
// Accepts only the exact encoding that `base64` produces, so that no byte of it can change unnoticed.
std::optional<std::string> from_base64(std::string_view text);
std::string random_bytes(std::size_t count);

// OpenSSL's view of a string.
inline const unsigned char* octets(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* writable_octets(std::string& bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

// Empty unless `text` is hexadecimal.
std::string from_hex(std::string_view text);

}  // namespace assay::report
