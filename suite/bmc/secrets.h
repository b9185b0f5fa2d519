#pragma once

#include "suite/bmc/protocol/logins.h"

// BMCs repeat logins in their errors, their audit logs and their BIOS settings. None of that may be passed on.
namespace assay::suite {

inline constexpr const char* hidden_text = "(hidden)";

// Also hides the password as HTTP's Basic scheme encodes it.
std::string without_password(std::string text, const BmcLogin& login);
// For messages. Elsewhere a user's name, such as "root", is likely to be an ordinary word.
std::string without_login(const std::string& text, const BmcLogin& login);
// Whether this BIOS setting holds a password, a hash of one, or a key.
bool is_secret_setting(const std::string& name, const std::string& value);

}  // namespace assay::suite
