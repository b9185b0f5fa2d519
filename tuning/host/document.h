#pragma once

#include <string>
#include <vector>

namespace assay {

// One value of a TOML file that a person wrote. A list gives one entry for each item.
struct Entry {
    std::vector<std::string> path;  // The tables' names, then the key, as written.
    std::string value;              // Numbers and booleans as text.
    std::string place;              // "site.toml:4"
};

// In the order of the file. Throws InputError, naming the line.
std::vector<Entry> parse_document(const std::string& bytes, const std::string& source);

}  // namespace assay
