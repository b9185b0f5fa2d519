#include "suite/run/supervisor/cuda_choice.h"

#include <fmt/core.h>
#include <glob.h>

#include "report/base/text.h"
#include "tuning/host/nvml.h"

namespace assay::suite {
namespace {

// The folders of one installation. Its libraries were built for each other.
using CudaPlace = std::vector<fs::path>;

std::vector<fs::path> paths_matching(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

std::vector<CudaPlace> cuda_places(const std::optional<fs::path>& python) {
    std::vector<CudaPlace> places;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
        if (const char* top = std::getenv(name))
            places.push_back({fs::path(top) / "lib64", fs::path(top) / "lib"});
    }
    // pip gives each library a folder under nvidia/. A conda environment that is not active has them in lib/.
    constexpr const char* script = "import sys; print(sys.prefix, *filter(None, sys.path), sep='\\n')";
    for (const std::string& folder :
         split(python ? run_command({{*python, "-c", script}}, 60).output : "", "\n")) {
        if (!folder.starts_with('/')) continue;
        places.push_back(paths_matching(folder + "/nvidia/*/lib"));
        places.back().emplace_back(folder + "/lib");
    }
    for (const fs::path& folder : paths_matching("/usr/local/cuda*/lib64")) places.push_back({folder});
    return places;
}

fs::path library_in(const CudaPlace& place, const std::string& name) {
    const auto found = std::ranges::find_if(place, [&](const fs::path& folder) {
        std::error_code ignored;
        return fs::exists(folder / name, ignored);
    });
    return found == place.end() ? fs::path() : *found / name;
}

// NCCL's name does not say which CUDA it was built for, so the place that has most of the others comes first.
std::vector<fs::path> find_cuda_libraries(const std::vector<std::string>& names,
                                          std::vector<CudaPlace> places) {
    std::ranges::stable_sort(places, std::greater(), [&](const CudaPlace& place) {
        return std::ranges::count_if(names,
                                     [&](const std::string& name) { return !library_in(place, name).empty(); });
    });
    std::vector<fs::path> files;
    for (const std::string& name : names) {
        const auto has_it = [&](const CudaPlace& place) { return !library_in(place, name).empty(); };
        if (const auto place = std::ranges::find_if(places, has_it); place != places.end())
            files.push_back(library_in(*place, name));
    }
    return files;
}

// CUDA 13 has no code for GPUs before Turing. The result is 13 if the driver does not answer.
int newest_usable_cuda() {
    int newest = 13;
    for (const Gpu& gpu : survey_gpus({}, nvml_timeout).gpus) {
        const double driver = parse_number<double>(gpu.cuda_version.value_or("")).value_or(newest);
        if (driver < 13 || parse_number<double>(gpu.compute_capability.value_or("")).value_or(7.5) < 7.5)
            newest = 12;
    }
    return newest;
}

}  // namespace

CudaChoice choose_cuda(const std::string& worker, const std::optional<fs::path>& python) {
    std::vector<fs::path> programs;
    for (const int version : {13, 12}) {
        const fs::path program =
            libexec_folder() / fmt::format("cuda{}", version) / worker_program(worker).filename();
        if (!fs::exists(program)) continue;
        static const int newest = newest_usable_cuda();
        if (version <= newest) programs.push_back(program);
    }
    if (programs.empty()) programs = {worker_program(worker)};
    std::optional<std::pair<std::size_t, CudaChoice>> best;
    for (const fs::path& program : programs) {
        std::vector<std::string> missing = missing_libraries(program, {});
        std::erase_if(missing, [](const std::string& name) {
            return !name.starts_with("libcu") && !name.starts_with("libn");
        });
        if (missing.empty()) return {program};
        const CudaChoice choice{program, find_cuda_libraries(missing, cuda_places(python))};
        const std::size_t lacking = missing.size() - choice.libraries.size();
        if (!best || lacking < best->first) best = {lacking, choice};
    }
    return best->second;
}

}  // namespace assay::suite
