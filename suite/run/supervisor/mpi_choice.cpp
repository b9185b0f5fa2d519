#include "suite/run/supervisor/mpi_choice.h"

#include <fmt/core.h>

#include "report/base/error.h"
#include "report/base/text.h"
#include "suite/run/supervisor/libraries.h"

namespace assay::suite {
namespace {

fs::path bundled_mpi_folder() { return bundled_libraries() / "openmpi"; }

// Empty unless something outside this machine has decided.
std::string& reason_for_bundled_mpi() {
    static std::string reason;
    return reason;
}

fs::path library_folder_of(const fs::path& mpirun) {
    constexpr std::string_view start = "path:libdir:";
    const Command command{{fs::path(mpirun).replace_filename("ompi_info"), "--parsable", "--path", "libdir"}};
    for (const std::string& line : split(run_command(command, 60).output, "\n")) {
        if (!line.starts_with(start)) continue;
        // Debian has only a link there, to the library in the usual folder.
        const fs::path folder = line.substr(start.size());
        std::error_code error;
        const fs::path library = fs::canonical(folder / "libmpi.so", error);
        return error ? folder : library.parent_path();
    }
    return {};
}

std::string version_of(const fs::path& mpirun) {
    const std::string text = run_command({{mpirun, "--version"}}, 60).output;
    // Version 4 calls itself "mpirun.openmpi (OpenRTE)" under Debian's name.
    for (const std::string_view name : {"(Open MPI) ", "(OpenRTE) "}) {
        if (const auto at = text.find(name); at != std::string::npos)
            return trim(split(text.substr(at + name.size()) + "\n?", "\n").front());
    }
    return {};
}

// Without an mpirun, its description says what is wrong with the site's.
MpiChoice examine_site_mpi() {
    const auto mpirun = users_mpirun();
    if (!mpirun || mpirun->parent_path() == bundled_mpi_folder() / "bin")
        return {.description = "there is no mpirun on the path"};
    const std::string version = version_of(*mpirun);
    if (!version.starts_with("4.") && !version.starts_with("5."))
        return {.description = mpirun->string() + " is not Open MPI 4 or 5"};
    // A module may set only the path, or leave another installation's library in front.
    const fs::path folder = library_folder_of(*mpirun);
    const fs::path worker = worker_program("mpi");
    std::error_code ignored;
    const bool is_found =
        fs::equivalent(needed_libraries(worker, {})["libmpi.so.40"], folder / "libmpi.so.40", ignored);
    MpiChoice site{mpirun, is_found ? fs::path() : folder, false,
                   fmt::format("the site's Open MPI {}, at {}", version, mpirun->string())};
    Variables variables;
    prepend_library_folder(variables, site.libraries);
    if (!fs::exists(folder / "libmpi.so.40", ignored) || !can_be_linked(worker, variables))
        return {.description = fmt::format("the libraries of {} cannot be loaded", mpirun->string())};
    return site;
}

}  // namespace

std::optional<fs::path> movable_installation() {
    return fs::exists(bundled_mpi_folder()) ? std::optional(libexec_folder().parent_path().parent_path())
                                            : std::nullopt;
}

void prefer_bundled_mpi(const std::string& reason) { reason_for_bundled_mpi() = reason; }

bool was_started_by_bundled_mpi() {
    const char* components = std::getenv("OPAL_PKGLIBDIR");
    std::error_code ignored;
    return components != nullptr && fs::equivalent(components, bundled_mpi_folder() / "components", ignored);
}

void leave_bundled_mpi() {
    if (!was_started_by_bundled_mpi()) return;
    prefer_bundled_mpi("the group's leader uses it");
    for (const char* name : {"OPAL_PKGLIBDIR", "OPAL_PKGDATADIR", "OPAL_SYSCONFDIR", "HWLOC_PLUGINS_PATH"})
        unsetenv(name);
    const char* list = std::getenv("LD_LIBRARY_PATH");
    std::vector<std::string> folders = split(list != nullptr ? list : "", ":");
    std::erase_if(folders, [](const std::string& folder) {
        std::error_code ignored;
        return fs::equivalent(folder, bundled_mpi_folder() / "lib", ignored);
    });
    folders.empty() ? unsetenv("LD_LIBRARY_PATH") : setenv("LD_LIBRARY_PATH", join(folders, ":").c_str(), 1);
}

MpiChoice chosen_mpi() {
    if (!movable_installation()) return {.mpirun = find_mpirun()};
    const char* given = std::getenv(mpi_variable);
    const std::string wanted = given != nullptr ? given : "";
    if (!wanted.empty() && wanted != "site" && wanted != "bundled")
        throw InputError("{} cannot be '{}'. Set it to site or bundled, or unset it.", mpi_variable, wanted);
    std::string why = wanted == "bundled" ? fmt::format("{} asks for it", mpi_variable)
                      : wanted.empty()    ? reason_for_bundled_mpi()
                                          : "";
    if (why.empty()) {
        static const MpiChoice site = examine_site_mpi();
        if (site.mpirun) return site;
        if (wanted == "site")
            throw InputError("{} is site, but {}. Load Open MPI, or unset it.", mpi_variable, site.description);
        why = site.description;
    }
    const fs::path mpirun = bundled_mpi_folder() / "bin/mpirun";
    static const std::string version = version_of(mpirun);
    return {mpirun, bundled_mpi_folder() / "lib", true,
            fmt::format("the bundled Open MPI {}, because {}", version, why)};
}

}  // namespace assay::suite
