#pragma once

#include "tuning/host/root.h"

namespace assay::tuning {

struct Setting {
    std::string knob;
    std::string value;
};

// One control (see control.h) that a setting writes on this machine.
struct Target {
    std::string name;
    fs::path file;
    std::string wanted;
    std::string note;                // Why `wanted` is less than was asked for.
    std::string refusal;             // Why it must be left as it is.
    std::vector<fs::path> disturbs;  // Other controls that may change with it.
};

struct Knob {
    const char* name;
    const char* accepts;  // For people. Null for a knob that only Assay itself sets.
    bool (*is_valid)(const std::string& value);
    // Enumerated at each use, since switching SMT adds and removes CPUs. An empty value only lists them.
    std::vector<Target> (*targets)(const Root& root, const std::string& value);
};

// In the order in which they must be applied.
const std::vector<Knob>& all_knobs();
const Knob* find_knob(std::string_view name);

// "cpu0", "cpu2"
std::vector<std::string> online_cpus(const Root& root);
// "2gib", "512 m"
std::optional<std::int64_t> size_in_bytes(const std::string& value);

}  // namespace assay::tuning
