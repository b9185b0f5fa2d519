#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "suite/layer.h"

// Sends the files that settings name to a machine that shares no file system with this one.
namespace assay::suite {

// SETTING/FILE. The file keeps its own name, because reports identify an order or a plan by it.
std::string travelling_name(const std::string& setting, const std::filesystem::path& file);
// Throws InputError for a name of any other form.
void unpack_files(const std::map<std::string, std::string>& files, const std::filesystem::path& folder);

}  // namespace assay::suite
