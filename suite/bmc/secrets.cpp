#include "suite/bmc/secrets.h"

#include <algorithm>
#include <cstring>

#include "report/base/text.h"
#include "report/sign/encoding.h"

namespace assay::suite {
namespace {

std::string without_word(std::string text, const std::string& word) {
    const auto is_letter = [&](std::size_t at) {
        return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
    };
    for (std::size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string::npos;) {
        const bool is_whole = !is_letter(at - 1) && !is_letter(at + word.size());
        if (is_whole) text.replace(at, word.size(), hidden_text);
        at += is_whole ? std::strlen(hidden_text) : 1;
    }
    return text;
}

}  // namespace

std::string without_password(std::string text, const BmcLogin& login) {
    if (login.password.empty()) return text;
    text = replace_all(std::move(text), base64(login.user + ":" + login.password), hidden_text);
    // A short password is part of many other words.
    return login.password.size() < 6 ? without_word(std::move(text), login.password)
                                     : replace_all(std::move(text), login.password, hidden_text);
}

std::string without_login(const std::string& text, const BmcLogin& login) {
    return without_word(without_password(text, login), login.user);
}

bool is_secret_setting(const std::string& name, const std::string& value) {
    const auto is_in_name = [&](const char* part) { return contains(lower(name), part); };
    const bool is_state =
        value.empty() || contains(" enable enabled disable disabled locked unlocked true false setup always ",
                                  " " + lower(value) + " ");
    return !is_state && std::ranges::any_of(std::array{"passw", "passphrase", "pwd", "secret", "privatekey",
                                                       "sgxepoch", "username", "chapname"},
                                            is_in_name);
}

}  // namespace assay::suite
