#pragma once

#include "suite/config/settings.h"

namespace assay::suite {

// What a cloud's metadata service reports to an instance.
struct Metadata {
    std::optional<Instance> instance;
    std::string user_data;
    std::vector<std::string> problems;
    ASSAY_FIELDS(instance, user_data, problems)
};

// Through the program assay-metadata, so that `assay` links no HTTP client. Throws InputError.
Metadata ask_metadata_service(const std::string& setting, const MaybeText& provider);

struct UserData {
    std::vector<Assignment> assignments;
    std::map<std::string, std::string> files;  // Those that the settings may name.
};

// TOML; or, in a script or a cloud-config, the TOML on the lines that start with "#assay". Throws InputError.
UserData parse_user_data(const std::string& bytes);

// If `assignments` name a metadata service, adds the settings from its user data, at a lower priority. Throws
// InputError.
void add_user_data(std::vector<Assignment>& assignments, const MaybeText& provider);

}  // namespace assay::suite
