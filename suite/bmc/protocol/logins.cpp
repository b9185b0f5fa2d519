#include "suite/bmc/protocol/logins.h"

#include <cstdlib>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/document.h"

namespace assay::suite {
namespace {

constexpr const char* login_file_form =
    R"(Write TOML: user = "NAME" and password = 'TEXT', at the top or under ["NODE OR BMC"].)";

// The parser's own message may quote a password, so only its line number is kept.
std::vector<Entry> login_entries(const fs::path& file) {
    const std::string bytes = read_file(file, written_limit);
    try {
        return parse_document(bytes, "");
    } catch (const InputError& error) {
        const std::vector<std::string> parts = split(error.what(), ":");
        const auto line = parts.empty() ? std::nullopt : parse_number<int>(parts[0]);
        throw InputError("{}{}: cannot be read. {}", file.string(), line ? fmt::format(":{}", *line) : "",
                         login_file_form);
    }
}

}  // namespace

BmcLogin take_login_from_environment() {
    const auto take = [](const char* name) {
        const char* set = std::getenv(name);
        std::string value = set != nullptr ? set : "";
        unsetenv(name);
        return value;
    };
    return {take(bmc_user_variable), take(bmc_password_variable)};
}

BmcLogins::BmcLogins(const fs::path& file) {
    tables_[""] = take_login_from_environment();
    if (file.empty()) return;
    const std::vector<Entry> entries = login_entries(file);
    if (entries.empty()) throw InputError("{}: holds no login. {}", file.string(), login_file_form);
    for (const Entry& entry : entries) {
        const std::string key = canonical_name(entry.path.back());
        // Without quotes, [10.0.0.5] is four nested tables.
        BmcLogin& login = tables_[lower(join({entry.path.begin(), entry.path.end() - 1}, "."))];
        const bool is_user = key == "user" || key == "username";
        if (!entry.quoted || entry.value.empty() || (!is_user && key != "password"))
            throw InputError("{}{}: is not a user or a password in quotes. {}", file.string(), entry.place,
                             login_file_form);
        (is_user ? login.user : login.password) = entry.value;
    }
}

std::optional<BmcLogin> BmcLogins::find(const BmcAddress& address, const std::string& node) const {
    BmcLogin login = tables_.at("");
    for (const std::string& name :
         {address.host, address.authority(), address.origin(), address.text(), node}) {
        const auto table = tables_.find(lower(name));
        if (name.empty() || table == tables_.end()) continue;
        if (!table->second.user.empty()) login.user = table->second.user;
        if (!table->second.password.empty()) login.password = table->second.password;
    }
    return login.user.empty() || login.password.empty() ? std::nullopt : std::optional(login);
}

}  // namespace assay::suite
