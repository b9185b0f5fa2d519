#pragma once

#include <map>
#include <vector>

#include "report/sign/key.h"

namespace assay::report {

// File name to SHA-256, in hexadecimal.
using Digests = std::map<std::string, std::string>;

struct Signature {
    std::string key_id;
    std::string bytes;
    std::string public_key;  // PEM. Empty for the first signer, whose key is a signed file.
};

// A DSSE envelope around an in-toto Statement.
struct Envelope {
    std::string payload;
    std::vector<Signature> signatures;

    static Envelope about(const Digests& files);
    // Throws InputError unless `text` is, byte for byte, what `text()` would give. No signature covers the
    // envelope itself, so this is what catches a change to it.
    static Envelope parse(std::string_view text, const std::string& source);

    std::string text() const;
    Digests subjects(const std::string& source) const;
    // The bytes that a signature covers.
    std::string signed_bytes() const;
    void add_signature(const Key& key);
};

}  // namespace assay::report
