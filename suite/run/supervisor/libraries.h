#pragma once

#include "report/base/process.h"
#include "suite/layer.h"

// Where the workers are, and what the dynamic loader finds for them. Nothing here runs a worker.
namespace assay::suite {

using Variables = std::map<std::string, std::string>;

// Beside this program, in ../libexec/assay.
fs::path worker_program(const std::string& worker);
// The tarball's own libraries. Other installations have no such folder.
fs::path bundled_libraries();

// Each library's path, by its name. The path is empty if it is not found.
std::map<std::string, fs::path> needed_libraries(const fs::path& program, const Variables& variables);
std::vector<std::string> missing_libraries(const fs::path& program, const Variables& variables);
// Whether every library, and every symbol of them, is there.
bool can_be_linked(const fs::path& program, const Variables& variables);

// These add to what the variable holds already, here or in the environment. An empty path adds nothing.
void prepend_library_folder(Variables& variables, const fs::path& folder);
void preload_library(Variables& variables, const fs::path& file);

}  // namespace assay::suite
