#pragma once

#include <string>
#include <vector>

namespace assay::report {

// One value of a TOML file that a person wrote. A list gives one entry for each item.
struct Entry {
    std::vector<std::string> path;  // The tables' names, then the key, as written.
    std::string value;              // Numbers and booleans as text.
    std::string place;              // "site.toml:4"
    bool quoted = false;
};

// How to treat an empty table or list.
enum class Empties { ignored, refused };

// In the order of the file. Throws InputError, naming the line.
std::vector<Entry> parse_document(const std::string& bytes, const std::string& source,
                                  Empties empties = Empties::ignored);

// In quotes, as a key or a value.
std::string toml_string(const std::string& text);

}  // namespace assay::report
