#pragma once

#include <toml++/toml.h>

#include <string>

namespace assay::report {

// Accepts any text encoding and line ending that an editor may have used. Throws InputError, naming the line.
toml::table parse_toml(const std::string& bytes, const std::string& source);

}  // namespace assay::report
