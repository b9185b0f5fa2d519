#pragma once

#include <openssl/types.h>

#include <memory>

#include "report/base/files.h"

namespace assay::report {

// Ed25519, ECDSA P-256 or RSA. The loaders throw InputError.
class Key {
public:
    static Key generate();
    static Key load_private(const fs::path& file);
    static Key load_public(const fs::path& file);
    static std::optional<Key> from_public_pem(const std::string& pem);

    std::string private_pem() const;
    std::string public_pem() const;
    // As ssh-keygen prints it, which is the form of key id that cosign expects.
    std::string fingerprint() const;

    std::string sign(std::string_view message) const;
    bool verifies(std::string_view message, std::string_view signature) const;

private:
    explicit Key(EVP_PKEY* key);
    // Empty for a kind of key that is not supported.
    std::string ssh_form() const;
    const char* digest() const;

    std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace assay::report
