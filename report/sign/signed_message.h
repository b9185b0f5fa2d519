#pragma once

#include "report/sign/key.h"

// A short signed text that carries its signer's public key. `context` says what it is for, and is signed too,
// so that it cannot be replayed as another kind of message or as a report.
namespace assay::report {

std::string sign_message(const Key& key, std::string_view context, const std::string& text);

struct SignedMessage {
    std::string text;
    std::string signer;  // A fingerprint.
};
// Nothing unless its signature is valid.
std::optional<SignedMessage> open_message(std::string_view context, std::string_view signed_text);

}  // namespace assay::report
