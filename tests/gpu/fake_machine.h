#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "suite/layer.h"

// The GPUs that the simulated device and the stand-in NVML share: in $ASSAY_FAKE_GPUS, a folder for each, with
// a file for each fact. Once a GPU has done work, the files in its folder `loaded` take the place of the
// others.
namespace assay::suite {

struct FakeGpu {
    std::filesystem::path folder;

    std::string text(const std::string& name, const std::string& otherwise = "") const {
        const bool changed = exists(folder / "used") && exists(folder / "loaded" / name);
        std::ifstream file(changed ? folder / "loaded" / name : folder / name);
        std::string value;
        return std::getline(file, value) ? value : otherwise;
    }
    unsigned number(const std::string& name, unsigned otherwise = 0) const {
        return static_cast<unsigned>(std::stoul(text(name, std::to_string(otherwise)), nullptr, 0));
    }
    // By a rename, as other processes read it meanwhile and would take an empty file for no fact.
    void put(const std::string& name, const std::string& value) const {
        const std::filesystem::path draft = folder / (name + "." + std::to_string(gettid()));
        std::ofstream(draft) << value << '\n';
        rename(draft, folder / name);
    }
    bool has_fault(const std::string& fault) const { return text("fault") == fault; }
};

inline std::vector<FakeGpu> fake_gpus() {
    std::vector<FakeGpu> gpus;
    const char* top = std::getenv("ASSAY_FAKE_GPUS");
    while (top != nullptr && exists(std::filesystem::path(top) / std::to_string(gpus.size())))
        gpus.push_back({std::filesystem::path(top) / std::to_string(gpus.size())});
    return gpus;
}

}  // namespace assay::suite
