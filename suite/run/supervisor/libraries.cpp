#include "suite/run/supervisor/libraries.h"

#include "report/base/text.h"

namespace assay::suite {
namespace {

// With this variable, the dynamic loader lists the libraries and exits.
std::string trace_of(const fs::path& program, Variables variables) {
    variables["LD_TRACE_LOADED_OBJECTS"] = "1";
    return run_command({.arguments = {program}, .variables = std::move(variables)}, 20).output;
}

void prepend_to_list(Variables& variables, const char* name, const fs::path& path) {
    if (path.empty()) return;
    const char* inherited = std::getenv(name);
    std::string& list = variables.try_emplace(name, inherited != nullptr ? inherited : "").first->second;
    list = list.empty() ? path.string() : path.string() + ":" + list;
}

}  // namespace

fs::path worker_program(const std::string& worker) { return libexec_folder() / ("assay-worker-" + worker); }

fs::path bundled_libraries() { return libexec_folder().parent_path().parent_path() / "lib/assay"; }

// "libm.so.6 => /lib/libm.so.6 (0x00007f)", or "libm.so.6 => not found"
std::map<std::string, fs::path> needed_libraries(const fs::path& program, const Variables& variables) {
    std::map<std::string, fs::path> libraries;
    for (const std::string& line : split(trace_of(program, variables), "\n")) {
        const std::size_t arrow = line.find(" => ");
        if (arrow == std::string::npos) continue;
        const std::string place = line.substr(arrow + 4);
        libraries.emplace(trim(line.substr(0, arrow)),
                          place == "not found" ? "" : place.substr(0, place.rfind(" (")));
    }
    return libraries;
}

std::vector<std::string> missing_libraries(const fs::path& program, const Variables& variables) {
    std::vector<std::string> missing;
    for (const auto& [name, path] : needed_libraries(program, variables)) {
        if (path.empty()) missing.push_back(name);
    }
    return missing;
}

bool can_be_linked(const fs::path& program, const Variables& variables) {
    Variables strict = variables;
    strict["LD_WARN"] = strict["LD_BIND_NOW"] = "1";
    const std::string trace = trace_of(program, strict);
    return !contains(trace, "not found") && !contains(trace, "undefined symbol");
}

void prepend_library_folder(Variables& variables, const fs::path& folder) {
    prepend_to_list(variables, "LD_LIBRARY_PATH", folder);
}

void preload_library(Variables& variables, const fs::path& file) {
    prepend_to_list(variables, "LD_PRELOAD", file);
}

}  // namespace assay::suite
