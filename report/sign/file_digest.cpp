#include "report/sign/file_digest.h"

#include <openssl/evp.h>

#include <fstream>
#include <memory>

#include "report/sign/encoding.h"

namespace assay::report {

std::optional<std::string> sha256_of_file(const fs::path& path) {
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    std::ifstream file(path, std::ios::binary);
    std::string block(std::size_t{1} << 20U, '\0');
    bool ok = EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
    while (ok && file) {
        file.read(block.data(), std::ssize(block));
        ok = EVP_DigestUpdate(context.get(), block.data(), static_cast<std::size_t>(file.gcount())) == 1;
    }
    std::string digest(32, '\0');
    ok = ok && file.eof() && !file.bad() &&
         EVP_DigestFinal_ex(context.get(), writable_octets(digest), nullptr) == 1;
    return ok ? std::optional(digest) : std::nullopt;
}

}  // namespace assay::report
