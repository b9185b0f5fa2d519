#pragma once

#include <map>

#include "report/base/files.h"
#include "suite/bmc/protocol/address.h"

namespace assay::suite {

inline constexpr const char* bmc_user_variable = "ASSAY_BMC_USER";
inline constexpr const char* bmc_password_variable = "ASSAY_BMC_PASSWORD";

struct BmcLogin {
    std::string user, password;
};

// Removes both variables from the environment, so that no other child inherits them.
BmcLogin take_login_from_environment();

// The environment's login, overridden by the top of a TOML file, and then by a table for one node or BMC.
class BmcLogins {
public:
    // `file` may be empty. Throws InputError, which quotes nothing from the file.
    explicit BmcLogins(const fs::path& file);

    bool empty() const { return tables_.size() == 1 && tables_.at("").password.empty(); }
    // Nothing unless there is both a user and a password.
    std::optional<BmcLogin> find(const BmcAddress& address, const std::string& node = "") const;

private:
    std::map<std::string, BmcLogin> tables_;  // By name, in lower case. The common login has no name.
};

}  // namespace assay::suite
