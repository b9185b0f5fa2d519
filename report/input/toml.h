#pragma once

#include <toml++/toml.h>

#include <string>

namespace assay::report {

// However an editor saved it. Throws InputError, naming the line.
toml::table parse_toml(const std::string& bytes, const std::string& source);

}  // namespace assay::report
