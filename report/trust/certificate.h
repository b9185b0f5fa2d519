#pragma once

#include <vector>

#include "report/sign/key.h"

namespace assay::report {

// Empty for no key.
std::string pem_of(const EVP_PKEY* key);

// Each certificate in PEM text, or the one in DER, as PEM. A TPM may pad the latter.
std::vector<std::string> certificates_in(const std::string& bytes);
// Throws InputError if the file holds none.
std::vector<std::string> load_certificates(const fs::path& file);

// Why `certificate` does not show that one of `authorities` vouches for `key`; nothing if it does.
std::optional<std::string> certificate_flaw(const std::string& certificate, const Key& key,
                                            const std::vector<std::string>& authorities);

}  // namespace assay::report
