#include "report/verdict/baselines/cpu_families.h"

#include <fnmatch.h>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/input/document.h"
#include "report/input/quantity.h"
#include "report/verdict/baselines/built_in.h"

namespace assay::report {
namespace {

std::vector<CpuFamily> read_cpu_families() {
    std::vector<CpuFamily> families;
    for (const Entry& entry : parse_document(built_in_cpu_families, "cpus.toml")) {
        if (families.empty() || families.back().name != entry.path.at(0))
            families.push_back({entry.path.at(0)});
        CpuFamily& family = families.back();
        const std::string& key = entry.path.at(1);
        if (key == "match") family.patterns.push_back(entry.value);
        if (key == "channels") family.channels = std::stoi(entry.value);
        if (key == "megatransfers") family.megatransfers = std::stoi(entry.value);
        if (key == "soldered-memory") family.soldered_rate = parse_quantity(entry.value).value;
        if (key == "fp64-per-cycle") family.fp64_per_cycle = std::stoi(entry.value);
        if (key == "lowest-base-clock") family.base_hertz = parse_quantity(entry.value).value;
        if (key == "loaded-clock") family.loaded_clock = parse_quantity(entry.value).value;
    }
    return families;
}

}  // namespace

const CpuFamily* family_of(const Processor& cpu) {
    static const std::vector<CpuFamily> families = read_cpu_families();
    const std::string name = cpu.signature.value_or("none") + " " + cpu.model.value_or("");
    for (const CpuFamily& family : families) {
        for (const std::string& pattern : family.patterns) {
            if (fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0) return &family;
        }
    }
    return nullptr;
}

}  // namespace assay::report
